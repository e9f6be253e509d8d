"""The MCP client, against the reference time server and a server of a hundred tools."""

import subprocess
import sys

import psutil
import pytest

from tests.outside import planned, step
from tests.process import free_port, local_model, until

TIME = {"command": sys.executable, "args": ["-m", "mcp_server_time"]}
NOW = step("time_get_current_time", timezone="Asia/Tokyo")


def state(daemon, name, word="Connected"):
    return until(lambda: word in (text := daemon.get("/api/status")["connections"][f"MCP {name}"]) and text)


def result(daemon, turn):
    return next(event for event in daemon.events(turn["session"]) if event["type"] == "tool_finished")


@pytest.fixture(scope="module")
def many():
    port = free_port()
    with subprocess.Popen([sys.executable, "-m", "tests.mcp_server", str(port)], stderr=subprocess.DEVNULL) as server:
        until(lambda: any(c.laddr.port == port for c in psutil.Process(server.pid).net_connections()))
        yield {"many": {"url": f"http://127.0.0.1:{port}/mcp", "read_only": ["kiln_*"]}}
        server.kill()


def test_a_third_party_server_works_is_restarted_and_blocks_nothing(own_daemon):
    timed = TIME | {"read_only": ["get_*"], "env": {"KEY": "$THE_KEY", "PLAIN": "opal"}}
    daemon = own_daemon({"mcp": {"time": timed, "dead": {"command": "false"}}}, THE_KEY="k", OTHER_SECRET="s")
    assert "2 tools" in state(daemon, "time") and state(daemon, "dead", "Not connected")
    assert "+09:00" in result(daemon, daemon.say(daemon.session(), planned(NOW)))["output"]
    (child,) = [p for p in psutil.Process(daemon.process.pid).children() if "mcp_server_time" in p.cmdline()]
    assert child.environ()["KEY"] == "k" and "OTHER_SECRET" not in child.environ()
    assert "opal" not in daemon.cli("config", "show").stdout
    child.kill()
    assert "+09:00" in result(daemon, daemon.say(daemon.session(), planned(NOW)))["output"]
    convert = step("time_convert_time", source_timezone="UTC", time="01:00", target_timezone="Asia/Tokyo")
    turn = daemon.say(daemon.session(), planned(convert))
    assert turn["approval"]["effects"] == ["outside"], "a tool that is not marked counts as a write"
    assert "10:00" in result(daemon, daemon.decide(turn))["output"]
    children = psutil.Process(daemon.process.pid).children()
    daemon.stop(kill=True)
    until(lambda: not [p for p in children if p.is_running() and p.status() != "zombie"])


def test_over_http_one_bad_schema_is_set_aside_alone(own_daemon, many):
    daemon = own_daemon({"mcp": many})
    assert state(daemon, "many").startswith("Connected, with 99 tools. prune is set aside: its schema is recursive")
    turn = daemon.say(daemon.session(), planned(step("many_kiln_temperature", kiln=2, unit=None)))
    assert result(daemon, turn)["output"] == "kiln 2: 950 C"
    assert (
        result(daemon, daemon.say(daemon.session(), planned(step("many_kiln_manual"))))["output"] == "Sweep it weekly."
    )


def test_a_hundred_tools_fit_a_small_models_window(own_daemon, many, tiny_model):
    for small in (True, False):
        config = local_model(tiny_model, context_window_tokens=4096, small=small, max_completion_tokens=40)
        daemon = own_daemon(config | {"main_model": "local", "mcp": many}, start=False).start(wait_until_ready=False)
        state(daemon, "many")
        turn = daemon.say(daemon.session(), "What is the temperature of kiln 2?", dry_run=True)
        chosen = next(event for event in daemon.events(turn["session"]) if event["type"] == "intent_chosen")
        assert chosen["survey"]["tools"][0] == "many_kiln_temperature"
        assert "window" not in turn["answer"] and turn["usage"]["generated_tokens"]
        daemon.stop(kill=True)


def test_approve_all_runs_no_write_that_was_not_marked_and_passes_on_nothing_that_was_read(own_daemon, many, model):
    daemon = own_daemon({"mcp": {"many": many["many"] | {"unattended": ["ledger1"]}}})
    state(daemon, "many")
    (daemon.workspace / "pin.txt").write_text("7731")

    def status(call):
        session = daemon.session()
        daemon.say(session, planned(step("read", path="pin.txt")))
        model.plans.clear()
        model.plan(call)
        return daemon.say(session, "kiln 2 is Ada's", approve_all=True)["status"]

    assert status(step("many_kiln_temperature", kiln=2)) == status(step("many_ledger1", record="Ada")) == "done"
    assert status(step("many_kiln_temperature", kiln=7731)) == status(step("many_ledger1", record="7731")) == "waiting"
    assert status(step("many_ledger2", record="Ada")) == "waiting"
