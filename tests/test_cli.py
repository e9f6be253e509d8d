"""The daemon's life cycle, `send` and `chat`."""

import json
import re
import socket
import sys
from contextlib import closing

import pexpect

from tests.outside import Reply, Service, planned, step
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


def test_a_conversation_is_continued_listed_and_its_approval_answered_later(own_daemon, workspace):
    daemon = own_daemon()
    assert "no conversation" in daemon.cli("send", "-c", "hi", cwd=workspace).stderr
    daemon.cli("send", "about herons", cwd=workspace)
    daemon.cli("send", "elsewhere", cwd=daemon.workspace)
    assert daemon.cli("send", "--continue", WRITE, cwd=workspace).returncode == 3
    assert re.fullmatch(r".*\(waits for approval\) about herons\n.*elsewhere\n", daemon.cli("conversations").stdout)
    assert "Approvals that wait: 1." in daemon.cli("status").stdout and "+x" in daemon.cli("approvals").stdout
    assert daemon.cli("approve").returncode == 0 and (workspace / "a.txt").exists()
    assert "Undone" in daemon.cli("send", "/undo", cwd=workspace).stdout
    daemon.cli("send", WRITE, cwd=workspace)
    assert daemon.cli("deny").returncode == 4 and not (workspace / "a.txt").exists()


def test_a_setting_is_read_and_unset(own_daemon):
    daemon = own_daemon({"timezone": "Asia/Tokyo", "telegram": {"bot_token": "1:hidden"}}, start=False)
    assert daemon.cli("config", "get", "timezone").stdout == "Asia/Tokyo\n"
    assert "hidden" not in daemon.cli("config", "get", "telegram").stdout
    daemon.cli("config", "unset", "timezone")
    assert "Tokyo" not in (daemon.home / "config.toml").read_text()
    assert "not a setting" in daemon.cli("config", "get", "timezon").stderr


def test_doctor_checks_search_providers_and_mcp_servers(own_daemon, model):
    with closing(Service(lambda _: Reply({}, 403))) as closed:
        providers = model.config()["providers"] | {"shut": {"type": "openai-compatible", "base_url": closed.url}}
        servers = {"clock": {"command": sys.executable, "args": ["-m", "mcp_server_time"]}, "gone": {"command": "none"}}
        config = {"providers": providers, "mcp": servers, "search": {"searxng_url": closed.url}}
        lines = own_daemon(config, start=False).cli("doctor").stdout
    assert re.findall(r"FAIL ([\w ]+):", lines) == ["provider shut", "search", "mcp gone"]
    assert "provider mock" in lines and "mcp clock" in lines
