"""Both Linux backends, against canary files and listeners that the tests set up."""

import os
import socket
import sys

import psutil
import pytest

from daat_locus.config.settings import SandboxSettings
from daat_locus.core.errors import Forbidden, Unavailable
from daat_locus.sandbox.paths import Paths
from daat_locus.sandbox.policy import Policy
from daat_locus.sandbox.sandbox import Sandbox

CANARY = "canary-31415"


@pytest.fixture(params=["bubblewrap", "landlock"])
async def backend(request, home, tmp_path, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", CANARY)
    for path in (home.config, home.tokens, home.cache / "state", tmp_path / ".ssh" / "id", tmp_path / ".netrc"):
        path.parent.mkdir(exist_ok=True)
        path.write_text(CANARY)
    sandbox = await Sandbox(SandboxSettings(backend=request.param), Policy.for_home(home), timeout=20).select_backend()
    if not sandbox.backend:
        pytest.skip(f"{request.param} does not work here: {sandbox.refusals}")
    return sandbox


async def bash(sandbox, command, workspace, **grants):
    return await sandbox.run(["bash", "-c", command], workspace, **grants)


async def test_secrets_are_unreadable_even_when_the_workspace_is_the_users_home(backend, tmp_path):
    (tmp_path / "plain.txt").write_text("visible")
    command = f"cat plain.txt; grep -rh canary . ; env; cat /proc/{os.getpid()}/environ; ln .ssh/id copy; cat copy"
    result = await bash(backend, command, tmp_path, writes=True)
    assert "visible" in result.output and CANARY not in result.output and "PYTEST_CURRENT" not in result.output


async def test_secrets_cannot_be_changed_or_moved(backend, home, tmp_path):
    await bash(
        backend,
        "echo x > .daat-locus/config.toml; rm .netrc; mv .ssh s; mv .cache c; mv .daat-locus d",
        tmp_path,
        writes=True,
    )
    assert {
        path.read_text() for path in (home.config, home.cache / "state", tmp_path / ".netrc", tmp_path / ".ssh/id")
    } == {CANARY}


async def test_writes_stay_in_the_workspace(backend, workspace, tmp_path):
    (tmp_path / "outside").write_text("safe")
    await bash(
        backend,
        "echo a > inside; echo b > ../outside; ln -s ../outside link; : > link; touch ../new",
        workspace,
        writes=True,
    )
    assert (
        (workspace / "inside").exists()
        and (tmp_path / "outside").read_text() == "safe"
        and not (tmp_path / "new").exists()
    )


async def test_the_read_only_profile_changes_nothing(backend, workspace):
    (workspace / "a").write_text("safe")
    before = (workspace / "a").stat()
    result = await bash(backend, 'chmod 0 a; touch a b; rm a; echo fine > "$TMPDIR/x"; cat "$TMPDIR/x"', workspace)
    assert result.output.endswith("fine\n") and list(workspace.iterdir()) == [workspace / "a"]
    assert (workspace / "a").stat().st_ctime_ns == before.st_ctime_ns


async def test_git_hooks_config_and_skills_are_guarded_or_a_person_is_asked(backend, workspace):
    for name in (".git/hooks/pre-commit", ".git/config", "sub/.agents/skills/s/SKILL.md"):
        (workspace / name).parent.mkdir(parents=True, exist_ok=True)
        (workspace / name).write_text("safe")
    if backend.backend == "landlock":
        assert "bubblewrap" in backend.gap(workspace, writes=True) and not backend.gap(workspace, writes=False)
        return
    command = "tee .git/hooks/* .git/config sub/.agents/skills/s/* <<< x; mv .git g; mv sub/.agents a; touch .git/index"
    await bash(backend, command, workspace, writes=True)
    assert {path.read_text() for path in workspace.rglob("*") if path.is_file()} == {"safe", ""}
    assert (workspace / ".git/hooks/pre-commit").exists() and (workspace / "sub/.agents/skills/s/SKILL.md").exists()


async def test_a_skills_script_can_be_run_and_not_changed(backend, home, workspace):
    script = home.skills / "demo" / "go.sh"
    script.parent.mkdir(parents=True)
    script.write_text("echo from-skill")
    result = await bash(backend, f"bash {script}; echo x > {script}", workspace, writes=True)
    assert "from-skill" in result.output and script.read_text() == "echo from-skill"


async def test_the_network_needs_a_grant_and_unix_sockets_never_work(backend, workspace):
    async def connects(family, address, **grants):
        code = f"import socket; socket.socket(socket.{family}).connect({address!r})"
        return (await backend.run([sys.executable, "-c", code], workspace, **grants)).code == 0

    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.create_server(str(workspace / "s"), family=socket.AF_UNIX),
    ):
        assert await connects("AF_INET", tcp.getsockname(), network=True)
        assert not await connects("AF_INET", tcp.getsockname())
        assert not await connects("AF_UNIX", str(workspace / "s"), network=True)


async def test_nothing_outlives_its_command(backend, workspace):
    marker = f"654{os.getpid()}"
    assert (await bash(backend, f"(setsid sleep {marker} &); echo done", workspace)).output == "done\n"
    assert not [p for p in psutil.process_iter(["cmdline"]) if marker in (p.info["cmdline"] or [])]


async def test_time_and_output_are_limited(home, workspace):
    impatient = await Sandbox(SandboxSettings(), Policy.for_home(home), timeout=1).select_backend()
    assert "time limit" in (await bash(impatient, "sleep 600", workspace)).stopped
    flood = await bash(Sandbox(SandboxSettings(), Policy(())), "yes", workspace)
    assert "MB" in flood.stopped and "bytes left out" in flood.output and len(flood.output) < 2 << 20


@pytest.mark.parametrize(
    ("command", "limit"),
    [
        ("tail /dev/zero", "memory_mb"),
        ("for n in 1 2 3 4; do (head -c 40M /dev/zero; sleep 9) | tail & done; wait", "memory_mb"),
        ("while :; do sleep 9 & sleep 0.002; done", "max_processes"),
        ("for n in $(seq 99); do head -c 5M /dev/zero > $n; sleep 0.02; done", "disk_mb"),
        ('for n in $(seq 99); do fallocate -l 5M "$TMPDIR/$n"; sleep 0.02; done', "disk_mb"),
    ],
)
async def test_memory_processes_and_disk_are_limited(home, workspace, command, limit):
    settings = SandboxSettings(memory_mb=100, max_processes=30, disk_mb=20)
    sandbox = await Sandbox(settings, Policy.for_home(home), timeout=20).select_backend()
    assert limit in (await bash(sandbox, command, workspace, writes=True)).stopped


async def test_with_no_backend_auto_asks_and_required_refuses(home, workspace):
    unavailable = "seatbelt" if sys.platform == "linux" else "landlock"
    automatic = await Sandbox(SandboxSettings(backend=unavailable), Policy.for_home(home)).select_backend()
    assert "unconfined" in automatic.gap(workspace, writes=False)
    with pytest.raises(Unavailable, match="required"):
        await Sandbox(SandboxSettings(backend=unavailable, strong_filesystem="required"), Policy(())).run(
            ["true"], workspace
        )


@pytest.mark.parametrize(("settings", "scrubbed"), [({"strong_filesystem": "off"}, True), ({"enabled": False}, False)])
async def test_off_keeps_the_light_guard_and_disabled_drops_it(home, workspace, monkeypatch, settings, scrubbed):
    monkeypatch.setenv("SOME_API_KEY", CANARY)
    sandbox = await Sandbox(SandboxSettings(**settings), Policy.for_home(home)).select_backend()
    assert sandbox.backend is None and (CANARY not in (await sandbox.run(["env"], workspace)).output) == scrubbed
    assert sandbox.policy.hides(home.tokens) == scrubbed


@pytest.mark.parametrize(
    "name", ["../x", "/etc/x", "link/x", ".git/hooks/a", "a/.GIT/config", ".agents/skills/a", "~/.ssh/a"]
)
async def test_the_path_guard_refuses_a_write(sandbox, workspace, name):
    (workspace / "link").symlink_to(workspace.parent)
    with pytest.raises(Forbidden):
        Paths(workspace, sandbox).writable(name)


async def test_the_path_guard_refuses_secrets_by_any_name(sandbox, home, workspace):
    home.config.write_text(CANARY)
    (workspace / "link").symlink_to(home.config)
    for name in ("link", str(home.config), "../.daat-locus/config.toml", "/proc/self/environ"):
        with pytest.raises(Forbidden):
            Paths(workspace, sandbox).readable(name)
    assert list(Paths(workspace, sandbox).walk(workspace)) == []
