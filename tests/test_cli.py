"""The daemon's life cycle, `send` and `chat`."""

import json
import re
import socket

import pexpect

from tests.outside import Reply, planned, step
from tests.process import CLI

WRITE = planned(step("write", path="a.txt", text="x"))


def spawn(daemon, *arguments, **options):
    return pexpect.spawn(
        CLI[0], [*CLI[1:], *arguments], env=daemon.environment, encoding="utf-8", timeout=60, **options
    )


def test_start_status_restart_logs_and_stop(own_daemon):
    daemon = own_daemon(start=False)
    assert "not running" in daemon.cli("daemon", "status").stderr
    with socket.create_server(("127.0.0.1", daemon.port)):
        assert "set daemon.port" in daemon.cli("daemon", "start").stderr
    try:
        assert "Started" in daemon.cli("daemon", "start").stdout
        assert "already running" in daemon.cli("daemon", "run").stderr
        assert "Started" in daemon.cli("daemon", "restart").stdout
        assert json.loads(daemon.cli("daemon", "status", "--json").stdout)["models"][0]["key"] == "scripted"
        assert daemon.cli("daemon", "logs").stdout.count("Listening at") == 2
    finally:
        assert daemon.cli("daemon", "stop").stdout == "Stopped.\n"


def test_a_first_run_prints_a_token_and_logs_none(own_daemon):
    daemon = own_daemon(start=False)
    daemon.cli("daemon", "token", "revoke", "test")
    terminal = spawn(daemon, "daemon", "run", "--first-token")
    terminal.expect(r"(dl_\S+)\s")
    token = terminal.match[1]
    assert daemon.http.get("/api/status", headers={"Authorization": f"Bearer {token}"}).status_code == 200
    terminal.sendintr()
    terminal.expect(pexpect.EOF)
    assert terminal.wait() == 0 and token not in (daemon.home / "daemon.log").read_text()


def test_send_streams_and_its_exit_code_tells_the_outcome(daemon, model, workspace):
    model.answers += [["Hel", "lo\x1b[2J"], Reply({"error": {"message": "no"}}, 400)]
    done = daemon.cli("send", input="hi", cwd=workspace)
    assert (done.returncode, done.stdout) == (0, "Hello\\x1b[2J\n")
    assert daemon.cli("send", "hi", cwd=workspace).returncode == 1
    assert daemon.cli("send", WRITE, cwd=workspace).returncode == 3
    assert "dry run" in daemon.cli("send", WRITE, "--dry-run", cwd=workspace).stdout and not list(workspace.iterdir())
    turn = json.loads(daemon.cli("send", WRITE, "--yes", "--json", "--workspace", workspace).stdout)
    assert turn["changed"] == ["a.txt"]
    assert "Undone" in daemon.cli("send", "/undo", "--session", turn["session"]).stdout


def test_chat_has_approvals_completion_and_history(daemon, workspace):
    terminal = spawn(daemon, "chat", cwd=workspace)
    terminal.expect("Ctrl-D")
    terminal.expect(">")
    terminal.send(WRITE + "\r")
    terminal.expect(r"\+x.*Approve\?")
    terminal.sendline("y")
    terminal.expect("verdict: passed.*>")
    assert (workspace / "a.txt").exists()
    terminal.send("/und\t")
    terminal.expect("o")
    terminal.send("\r")
    terminal.expect("Undone.*>")
    terminal.send(planned(step("schedule", when="in 1 second", text="stretch")) + "\r")
    terminal.expect("Reminder: stretch.*>")
    terminal.sendeof()
    terminal.expect(pexpect.EOF)
    assert re.search(r"^\+/undo$", (daemon.home / "chat_history").read_text(), re.M)
