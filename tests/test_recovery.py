"""Crashes, restarts, backups and stored formats."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from daat_locus.config.database import transaction
from daat_locus.config.settings import CheckpointSettings
from daat_locus.core import events as e
from daat_locus.core.errors import DiskFull
from daat_locus.store.checkpoints import Checkpoints
from daat_locus.store.log import Log
from tests.outside import planned, step
from tests.process import local_model, until

FORMAT_1 = Path(__file__).parent / "fixtures" / "format-1"


def running(marker):
    return [p for p in psutil.process_iter(["cmdline"]) if marker in " ".join(p.info["cmdline"] or [])]


def test_history_and_approvals_survive_a_kill(own_daemon):
    daemon = own_daemon()
    session = daemon.session()
    daemon.say(session, "hello")
    waiting = daemon.say(session, planned(step("write", path="a.txt", text="x")))
    before = daemon.events(session)
    daemon.stop(kill=True)
    assert daemon.start().events(session) == before
    assert daemon.decide(waiting)["changed"] == ["a.txt"]


@pytest.mark.parametrize("kill", [True, False])
def test_a_command_that_was_running_dies_and_is_not_run_again(own_daemon, kill):
    daemon = own_daemon()
    command = f"echo ran >> count; setsid sleep 987{daemon.port} & wait"
    turn = daemon.begun(daemon.session(), planned(step("shell", command=command, network=True)))
    until(lambda: any(p.info["cmdline"][0] == "sleep" for p in running(f"987{daemon.port}")))
    daemon.stop(kill)
    until(lambda: not running(f"987{daemon.port}"))
    resumed = daemon.start().settled(turn)
    assert resumed["status"] == "waiting" and "not known" in resumed["approval"]["reason"]
    assert resumed["changed"] == ["count"] and (daemon.workspace / "count").read_text() == "ran\n"


async def test_a_turn_resumes_from_every_prefix_of_its_log(own_daemon, tmp_path):
    daemon = own_daemon()
    session = daemon.session()
    steps = [
        step("read", path="."),
        step("append", path="log.txt", text="once"),
        step("read", path="log.txt"),
    ]
    daemon.decide(daemon.say(session, planned(*steps)))
    recorded = daemon.events(session)
    daemon.stop()

    judged = next(event["seq"] for event in recorded if event["type"] == "judged")
    store, cases = Log(daemon.home / "conversations.db"), []
    for length in range(1, len(recorded)):
        folder = tmp_path / f"prefix{length}"
        folder.mkdir()
        prefix = [
            e.EVENT.validate_python(event | {"turn": f"turn{length}"} | ({"id": f"a{length}"} if "id" in event else {}))
            for event in recorded[:length]
        ]
        writes = [
            event
            for event in prefix
            if isinstance(event, e.ToolStarted | e.ToolFinished) and event.index == 0 and event.seq > judged
        ]
        if writes:
            (folder / "log.txt").write_text("once\n")
        copy = await store.create_session("", folder)
        await store.append(copy.id, *prefix)
        cases.append(({"session": copy.id, "id": f"turn{length}"}, folder, len(writes) == 1))
    store.close()

    daemon.start()
    for turn, folder, is_unknown in cases:
        turn = daemon.settled(turn)
        if is_unknown:
            assert "not known" in turn["approval"]["reason"]
        while turn["approval"]:
            turn = daemon.decide(turn)
        assert turn["status"] == "done"
        assert (folder / "log.txt").read_text() == "once\n"


async def test_a_turn_that_keeps_crashing_the_daemon_is_failed(own_daemon):
    daemon = own_daemon(start=False)
    store = Log(daemon.home / "conversations.db")
    session = await store.create_session("", daemon.workspace)
    await store.append(session.id, e.TurnQueued(turn="t", text="hi"), *(e.TurnStarted(turn="t") for _ in range(3)))
    store.close()
    turn = daemon.start().settled({"session": session.id, "id": "t"})
    assert turn["status"] == "failed" and "three times" in turn["answer"]


def test_a_home_of_format_1_opens_whole(own_daemon):
    daemon = own_daemon(start=False)
    shutil.copy(FORMAT_1 / "conversations.db", daemon.home)
    with closing(sqlite3.connect(daemon.home / "conversations.db")) as database:
        stored = [row[0] for row in database.execute("SELECT type FROM events ORDER BY seq")]
    (session,) = daemon.start().get("/api/sessions?q=heron")["sessions"]
    assert [event["type"] for event in daemon.events(session["id"])] == stored
    kinds = set(e.EVENT.json_schema()["discriminator"]["mapping"]) - {"restored", "divided", "part_ended"}
    assert set(stored) == kinds, "the fixture holds each kind of event of that format"
    assert "heron" in daemon.http.get(f"/c/{session['id']}").text


async def test_turns_stored_in_format_1_can_be_undone_and_their_approvals_answered(own_daemon, model):
    daemon = own_daemon(start=False)
    stored = [json.loads(line) for line in (FORMAT_1 / "open-turn.jsonl").read_text().splitlines()]
    with closing(Log(daemon.home / "conversations.db")) as store:
        session = await store.create_session("", daemon.workspace)
        await store.append(session.id, *map(e.EVENT.validate_python, stored))
    (daemon.workspace / "a.txt").write_text("one\ntwo\n")
    (daemon.workspace / "a.txt").chmod(0o644)
    Checkpoints(daemon.home / "checkpoints", CheckpointSettings()).copies.keep_bytes(b"one\n")
    done, waiting = daemon.start().get(f"/api/sessions/{session.id}/turns")["turns"]
    assert daemon.events(session.id)[2]["survey"].items() >= stored[2]["survey"].items()
    assert "+heron" in daemon.http.get(f"/c/{session.id}").text
    model.plan(step("write", path="b.txt", text="heron"))
    again = daemon.decide(waiting)
    assert "+heron" in again["approval"]["preview"] and daemon.decide(again)["changed"] == ["b.txt"]
    daemon.post(f"/api/sessions/{session.id}/turns/{done['id']}/undo")
    assert (daemon.workspace / "a.txt").read_text() == "one\n"


def test_a_database_from_a_newer_version_is_refused_untouched(own_daemon):
    daemon = own_daemon(start=False)
    path = daemon.home / "conversations.db"
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 99")
    before = path.read_bytes()
    result = daemon.cli("daemon", "run")
    assert result.returncode == 1 and "newer" in result.stderr and path.read_bytes() == before


def test_a_full_database_gives_a_clear_error():
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript("CREATE TABLE t (x); PRAGMA max_page_count = 2")
        with pytest.raises(DiskFull, match="Free some disk space"), transaction(database):
            database.execute("INSERT INTO t VALUES (zeroblob(100000))")


def test_a_backup_taken_while_running_restores_the_whole_home(own_daemon, tmp_path):
    daemon = own_daemon()
    session = daemon.session()
    turn = daemon.say(session, planned(step("write", path="a.txt", text="x")), approve_all=True)
    archive = tmp_path / "home.tar.gz"
    assert daemon.cli("backup", archive).returncode == 0 and archive.stat().st_mode & 0o077 == 0
    assert "running" in daemon.cli("restore", archive).stderr
    daemon.http.delete(f"/api/sessions/{session}")
    daemon.stop()
    (tmp_path / "torn.tar.gz").write_bytes(archive.read_bytes()[:300])
    assert "not a whole backup" in daemon.cli("restore", tmp_path / "torn.tar.gz").stderr
    assert "kept in" in daemon.cli("restore", archive).stdout
    assert daemon.start().post(f"/api/sessions/{session}/turns/{turn['id']}/undo")["kept"] == []
    assert not (daemon.workspace / "a.txt").exists()


@pytest.mark.parametrize("case", ["corrupt", "too large", "passthrough"])
def test_a_model_that_cannot_load_gives_a_clear_error_and_is_not_replaced(own_daemon, tiny_model, tmp_path, case):
    (tmp_path / "torn.gguf").write_bytes(tiny_model.read_bytes()[: 5 << 20])
    config, expected = {
        "corrupt": (local_model(tmp_path / "torn.gguf"), "not a usable GGUF"),
        "too large": (local_model(tiny_model) | {"engine": {"memory_budget_mb": 50}}, "MB of memory"),
        "passthrough": (local_model(tiny_model) | {"engine": {"passthrough": True}}, "TESTING_PASSTHROUGH"),
    }[case]
    daemon = own_daemon(config | {"main_model": "local"}, start=False).start(wait_until_ready=False)
    turn = daemon.say(daemon.session(), "hi")
    assert turn["status"] == "failed" and expected in turn["answer"]


def test_a_crash_while_loading_is_reported_and_not_repeated(own_daemon, tiny_model):
    daemon = own_daemon(local_model(tiny_model) | {"main_model": "local"}, start=False)
    daemon.launch()
    until(lambda: list(daemon.home.glob("loading-*")))
    daemon.stop(kill=True)
    daemon.start(wait_until_ready=False)
    assert "died while it last loaded" in daemon.say(daemon.session(), "hi")["answer"]
