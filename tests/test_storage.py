"""Full disks, damaged files, restored backups and what a kill leaves behind."""

import gzip
import io
import os
import shutil
import socket
import sqlite3
import subprocess
import tarfile
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import pytest

from daat_locus.config.database import open_database
from daat_locus.store.log import Log
from daat_locus.store.schema import MIGRATIONS
from tests.outside import planned, step
from tests.process import until

MB = 1 << 20


def live(command):
    return planned(step("shell", command=command, network=True))


@pytest.fixture
def cramped(own_daemon):
    """A daemon whose home is on a disk of 40 MB."""
    daemon = own_daemon(start=False)
    saved = daemon.home.rename(daemon.folder / "saved")
    daemon.home.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=40m", "none", daemon.home], capture_output=True).returncode:
        pytest.skip("a file system cannot be mounted here")
    try:
        shutil.copytree(saved, daemon.home, dirs_exist_ok=True)
        yield daemon.start()
    finally:
        daemon.stop(kill=True)
        subprocess.run(["umount", "-l", daemon.home], check=True)


def test_a_checkpoint_never_fills_the_homes_disk(cramped):
    for number in range(5):
        (cramped.workspace / f"{number}.bin").write_bytes(os.urandom(10 * MB))
    session = cramped.session()
    turn = cramped.say(session, live("rm 0.bin"))
    assert "no room" in turn["approval"]["reason"] and not os.listdir(cramped.home / "checkpoints/blobs")
    cramped.decide(turn, "deny")
    assert cramped.say(session, "hello")["status"] == "done"


def test_cancel_and_start_work_on_a_disk_that_something_else_has_filled(cramped):
    def fill():
        until((cramped.home / "checkpoints/ballast").exists)
        with suppress(OSError), (cramped.home / "filler").open("ab", buffering=0) as file:
            while file.write(bytes(4096)):
                pass

    turn = cramped.begun(cramped.session(), live("touch began; sleep 600"))
    until((cramped.workspace / "began").exists)
    fill()
    assert cramped.post(f"/api/sessions/{turn['session']}/turns/{turn['id']}/cancel")["status"] == "cancelled"
    (cramped.home / "filler").unlink()
    cramped.stop()
    cramped.start()
    fill()
    cramped.stop(kill=True)
    assert cramped.start().say(turn["session"], "hello")["status"] == "done"


@pytest.mark.parametrize("is_torn", [False, True])
def test_work_done_between_a_crash_and_the_next_start_is_the_persons(own_daemon, is_torn):
    daemon = own_daemon()
    (daemon.workspace / "mine.txt").write_text("old")
    turn = daemon.begun(daemon.session(), live("touch began; sleep 600"))
    until((daemon.workspace / "began").exists)
    daemon.stop(kill=True)
    record = daemon.home / "checkpoints/pending" / turn["id"]
    until(record.with_suffix(".ended").exists)
    os.truncate(record, 20 if is_torn else record.stat().st_size)
    until(lambda: (daemon.workspace / "mine.txt").write_text("new") and is_later(daemon.workspace / "mine.txt", record))
    resumed = daemon.start().settled(turn)
    assert ("damaged" in resumed["approval"]["reason"]) == is_torn
    assert daemon.decide(resumed, "deny")["changed"] == ["began"] * (not is_torn)


def is_later(path, record):
    return path.stat().st_ctime_ns > record.with_suffix(".ended").stat().st_mtime_ns


def test_an_undo_that_was_killed_finishes_at_the_next_start(own_daemon):
    daemon = own_daemon()
    names = {f"{number:03}.txt" for number in range(600)}
    for name in names:
        (daemon.workspace / name).write_text(name)
    turn = daemon.approved(daemon.session(), planned(step("move", path="*.txt", to="old/")))
    with socket.create_connection(("127.0.0.1", daemon.port)) as client:
        path = f"/api/sessions/{turn['session']}/turns/{turn['id']}/undo"
        client.sendall(f"POST {path} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {daemon.token}\r\n\r\n".encode())
        while not (daemon.workspace / "000.txt").exists():
            assert daemon.process.poll() is None
        daemon.stop(kill=True)
    events = daemon.start().events(turn["session"])
    assert {path.name: path.read_text() for path in daemon.workspace.iterdir()} == {name: name for name in names}
    assert [event["kept"] for event in events if event["type"] == "rolled_back"] == [[]]


def test_a_kill_leaves_no_half_written_upload_or_scratch_folder(own_daemon):
    daemon = own_daemon()
    daemon.say(daemon.session(), planned(step("shell", command="sleep 600")), wait=False)
    scratch = f"daat-locus-scratch-{daemon.process.pid}-*"
    with socket.create_connection(("127.0.0.1", daemon.port)) as client:
        head = f"POST /api/sessions/{daemon.session()}/files?name=a HTTP/1.1\r\nHost: x\r\nContent-Length: 99\r\n"
        client.sendall(f"{head}Authorization: Bearer {daemon.token}\r\n\r\nhalf".encode())
        until(lambda: os.listdir(daemon.workspace) and len(list(Path(tempfile.gettempdir()).glob(scratch))) > 1)
        daemon.stop(kill=True)
    daemon.start()
    assert not os.listdir(daemon.workspace) and not list(Path(tempfile.gettempdir()).glob(scratch))


def test_turns_that_were_open_in_a_backup_ask_before_they_write(own_daemon, tmp_path):
    daemon = own_daemon()
    session = daemon.session()
    first = daemon.say(session, planned(step("append", path="log", text="one")))
    second = daemon.say(session, planned(step("append", path="log", text="two")), approve_all=True)
    third = daemon.say(session, planned(step("remember", text="three")), approve_all=True)
    daemon.cli("backup", tmp_path / "home.tar.gz")
    daemon.decide(first)
    daemon.settled(third)
    daemon.stop()
    assert daemon.cli("restore", tmp_path / "home.tar.gz").returncode == 0
    daemon.start().decide(daemon.settled(first), "deny")
    for turn in (second, third):
        waiting = until(lambda turn=turn: (now := daemon.settled(turn))["approval"] and now)
        assert "from a backup" in waiting["approval"]["reason"]
        daemon.decide(waiting, "deny")
    assert (daemon.workspace / "log").read_text() == "one\ntwo\n"


def test_restore_refuses_a_bad_checksum_and_a_way_out_of_the_home(own_daemon, tmp_path):
    daemon, archive = own_daemon(start=False), tmp_path / "home.tar.gz"
    daemon.cli("backup", archive)
    data, before = archive.read_bytes(), sorted(daemon.home.iterdir())
    link, through = tarfile.TarInfo("way"), tarfile.TarInfo("way/planted")
    link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path)
    with tarfile.open(fileobj=(escaping := io.BytesIO()), mode="w") as tar:
        tar.addfile(link)
        tar.addfile(through)
    for spoiled in (data[:-8] + bytes(4) + data[-4:], data[:-4], gzip.compress(escaping.getvalue())):
        archive.write_bytes(spoiled)
        assert "not a whole backup" in daemon.cli("restore", archive).stderr
    assert sorted(daemon.home.iterdir()) == before and not (tmp_path / "planted").exists()


@pytest.mark.parametrize("damage", ["page", "text", "emptied"])
def test_a_damaged_database_is_named_and_left_alone(own_daemon, tmp_path, damage):
    daemon = own_daemon()
    daemon.say(daemon.session(), "heron " * 9000)
    daemon.stop()
    path = daemon.home / "conversations.db"
    data = bytearray(path.read_bytes())
    place = {"page": 4096 * 3, "text": data.index(b'"type":"turn_started"'), "emptied": 0}[damage]
    data[place : place + 8] = bytes(8)
    path.write_bytes(data := data * (damage != "emptied"))
    for command in (["daemon", "run"], ["doctor"], ["backup", tmp_path / "home.tar.gz"]):
        result = daemon.cli(*command)
        assert result.returncode == 1 and f"{path} is damaged" in result.stdout + result.stderr
    assert path.read_bytes() == data and not (tmp_path / "home.tar.gz").exists()


def test_format_1_schedules_get_their_author_and_its_bulky_events_a_brief(tmp_path):
    path, bulky = tmp_path / "conversations.db", '{"type": "tool_finished", "output": "", "changes": ["%s"]}'
    with closing(open_database(path, MIGRATIONS[:1])) as database, database:
        database.execute("INSERT INTO sessions VALUES ('s', '', '', NULL, '', '', 0)")
        database.execute("INSERT INTO telegram_links VALUES ('s', 11, NULL, 0, NULL)")
        database.execute("INSERT INTO schedules VALUES ('a', 's', 'task', '', '', 'UTC', '', 0, 0, 0, '', '', '')")
        database.execute("INSERT INTO events VALUES (1, 's', 1, 't', 'tool_finished', ?)", [bulky % ("x" * MB)])
    Log(path).close()
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("SELECT author FROM schedules").fetchall() == [(11,)]
        whole, brief = database.execute("SELECT events.body, briefs.body FROM events JOIN briefs USING (id)").fetchone()
    assert whole == bulky % ("x" * MB) and len(brief) < 200
