"""Runs one command under restrictions, and kills all that it started when it ends or the daemon dies.

This is a script for `python -I -S`, so it imports only the standard library. Its standard input is a pipe from
the daemon: one line of JSON arrives, and the pipe's closing means "stop".
"""

import ctypes
import json
import os
import resource
import select
import signal
import struct
import sys
from contextlib import suppress

LIBC = ctypes.CDLL(None, use_errno=True)
PR_SET_SECCOMP, PR_SET_CHILD_SUBREAPER, PR_SET_NO_NEW_PRIVS = 22, 36, 38
LANDLOCK_CREATE, LANDLOCK_ADD, LANDLOCK_RESTRICT = 444, 445, 446
EXECUTE, WRITE_FILE, READ_FILE, READ_DIR, MAKE_CHAR, MAKE_BLOCK, TRUNCATE = (1 << n for n in (0, 1, 2, 3, 6, 11, 14))
ALL_RIGHTS = (1 << 15) - 1
FILE_RIGHTS = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE
SCOPE_SOCKETS_AND_SIGNALS = 3
AF_INET, AF_INET6, AF_NETLINK = 2, 10, 16
IO_URING_SETUP = 425
O_PATH = 0o10000000  # conda builds a Python that lacks it
THREADS_PER_PROCESS = 8
# The audit architecture, socket(2), and the calls that change a file's mode, owner, times or attributes.
SYSTEM_CALLS = {
    "x86_64": (0xC000003E, 41, (90, 91, 92, 93, 94, 132, 188, 189, 190, 197, 198, 199, 235, 260, 261, 268, 280)),
    "aarch64": (0xC00000B7, 198, (5, 6, 7, 14, 15, 16, 52, 53, 54, 55, 88)),
}
NEWER_METADATA_CALLS = (452, 463, 466)


def checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def apply_landlock(readable: list[str], writable: list[str]) -> None:
    version = checked(LIBC.syscall(LANDLOCK_CREATE, None, ctypes.c_size_t(0), 1))
    if version < 3:
        raise OSError("this kernel's Landlock cannot stop truncation; Linux 6.2 or later can")
    attributes = struct.pack("QQQ", ALL_RIGHTS, 0, SCOPE_SOCKETS_AND_SIGNALS if version >= 6 else 0)
    ruleset = checked(LIBC.syscall(LANDLOCK_CREATE, attributes, ctypes.c_size_t(len(attributes)), 0))
    grants = ((readable, EXECUTE | READ_FILE | READ_DIR), (writable, ALL_RIGHTS & ~MAKE_CHAR & ~MAKE_BLOCK))
    for paths, rights in grants:
        for path in paths:
            try:
                descriptor = os.open(path, O_PATH | os.O_NOFOLLOW)
            except OSError:
                continue
            allowed = rights if os.path.isdir(path) else rights & FILE_RIGHTS
            LIBC.syscall(LANDLOCK_ADD, ruleset, 1, struct.pack("=Qi", allowed, descriptor), 0)
            os.close(descriptor)
    checked(LIBC.syscall(LANDLOCK_RESTRICT, ruleset, 0))
    # Drop every capability, or root could still mount, load modules and read devices.
    checked(LIBC.capset(ctypes.create_string_buffer(struct.pack("Ii", 0x20080522, 0)), bytes(24)))


def apply_seccomp(internet: bool, metadata: bool) -> None:
    """Refuse Unix sockets always: a read-only mount does not stop a call to Docker or the session bus."""
    architecture, socket_call, metadata_calls = SYSTEM_CALLS[os.uname().machine]
    load, equals, at_least = 0x20, 0x15, 0x35
    allow, deny = (0x06, 0, 0, 0x7FFF0000), (0x06, 0, 0, 0x00050001)
    program = [(load, 0, 0, 4), (equals, 1, 0, architecture), deny, (load, 0, 0, 0), (at_least, 0, 1, 1 << 30), deny]
    for call in (IO_URING_SETUP, *(() if metadata else metadata_calls + NEWER_METADATA_CALLS)):
        program += [(equals, 0, 1, call), deny]
    program += [(equals, 1, 0, socket_call), allow, (load, 0, 0, 16)]
    for family in (AF_NETLINK, *((AF_INET, AF_INET6) if internet else ())):
        program += [(equals, 0, 1, family), allow]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *line) for line in [*program, deny]))
    checked(LIBC.prctl(PR_SET_SECCOMP, 2, struct.pack("HP", len(program) + 1, ctypes.addressof(code)), 0, 0))


def hold_back(processes: int) -> None:
    """The daemon enforces the limits, a few times a second. These cover the time between its looks."""
    with suppress(OSError, ValueError):
        with open("/proc/self/oom_score_adj", "w") as file:
            file.write("1000")
        with open("/proc/loadavg") as file:
            most = int(file.read().split()[3].partition("/")[2]) + THREADS_PER_PROCESS * processes
        resource.setrlimit(resource.RLIMIT_NPROC, (most, most))


def kill_descendants(group: int) -> None:
    with suppress(OSError):
        os.killpg(group, signal.SIGKILL)
    # As a subreaper we inherit whatever left the group, one generation at a time.
    while sys.platform == "linux" and (children := own_children()):
        for child in children:
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)


def own_children() -> list[int]:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return []
    children = []
    for name in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{name}/stat", "rb") as file:
                if int(file.read().rpartition(b")")[2].split()[1]) == os.getpid():
                    children.append(int(name))
        except OSError, IndexError:
            continue
    return children


def main() -> int:
    order = json.loads(sys.stdin.readline())
    if sys.platform == "linux":
        LIBC.prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    child_ended, notify = os.pipe()
    os.set_blocking(notify, False)
    signal.set_wakeup_fd(notify)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    child = os.fork()
    if child == 0:
        try:
            os.setsid()
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            signal.signal(signal.SIGPIPE, signal.SIG_DFL)
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            if sys.platform == "linux":
                hold_back(order["processes"])
            if "seccomp" in order:
                checked(LIBC.prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
                apply_seccomp(**order["seccomp"])
            if "landlock" in order:
                apply_landlock(**order["landlock"])
            os.execvp(order["command"][0], order["command"])
        except (OSError, KeyError, ValueError) as error:
            print(f"The command could not start: {error}", file=sys.stderr, flush=True)
        os._exit(126)
    code = 137
    while 0 not in select.select([0, child_ended], [], [])[0]:
        os.read(child_ended, 4096)
        if (ended := os.waitpid(child, os.WNOHANG))[0]:
            code = os.waitstatus_to_exitcode(ended[1])
            break
    kill_descendants(child)
    if order["end_mark"]:
        with suppress(OSError):
            os.close(os.open(order["end_mark"], os.O_CREAT, 0o600))
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(main())
