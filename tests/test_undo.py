"""Undo restores all or says what it will not, on a daemon that file modes apply to."""

import os
import subprocess

import pytest

from tests.bench.tasks.check import contents, lay_out
from tests.outside import ScriptedModel, planned, step
from tests.process import AS_OWNER, CLI, DaemonProcess, until

LONG_AGO = 1_000_000_000_123_456_789
REPOSITORY = "git init -q; git config user.name a; git config user.email a@example.org; git add .; git commit -qm one"
both_ways = pytest.mark.parametrize("network", [False, True], ids=["rehearsed", "live"])


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    model, folder = ScriptedModel(), tmp_path_factory.mktemp("undo")
    daemon = DaemonProcess(folder, model.config(), HOME=str(folder))
    daemon.program = [*AS_OWNER, *CLI]
    with daemon:
        yield daemon, model
    model.close()


@pytest.fixture
def do(daemon, model, session):
    def run(*steps, intent="delete_files"):
        model.choices.append(intent)
        turn = daemon.approved(session, planned(*steps))
        assert turn["status"] == "done", turn["answer"]
        return turn

    return run


def shell(command, network=False):
    return step("shell", command=command, network=network)


def bash(workspace, command):
    return subprocess.run(["bash", "-ec", command], cwd=workspace, check=True, capture_output=True, text=True).stdout


def texts(workspace):
    return {name: data.decode() for name, data in contents(workspace).items()}


@both_ways
def test_what_was_edited_since_is_kept_and_what_is_displaced_can_be_had(daemon, do, workspace, network):
    lay_out({"files": {name: name for name in "abc"}}, workspace)
    turn = do(shell("rm a; echo x >> b; echo x >> c; mkdir d; touch d/e", network))
    (workspace / "c").write_text("mine")
    preview = daemon.get(f"/api/sessions/{turn['session']}/turns/{turn['id']}/undo")
    assert preview["reasons"] == {"c": "it has changed since"} and not (workspace / "a").exists()
    undone = daemon.undo(turn)
    assert texts(workspace) == {"a": "a", "b": "b", "c": "mine"} and undone["kept"] == ["c"]
    displaced = next(change["before"]["content"] for change in undone["changes"] if change["path"] == "b")
    assert daemon.http.get(f"/api/checkpoints/{displaced}").text == "bx\n"


@pytest.mark.parametrize("later", ["git commit -q --allow-empty -m three", "git checkout -qb side", "git gc -q"])
def test_a_repository_that_has_moved_on_stays_whole(daemon, do, workspace, later):
    lay_out({"files": {"a.txt": "a"}, "setup": REPOSITORY}, workspace)
    turn = do(shell("echo b >> a.txt; git commit -qam two"))
    history = bash(workspace, f"{later}; git log")
    undone = daemon.undo(turn)
    assert "repository has changed" in undone["reasons"]["a.txt"] and undone["changes"] == []
    assert bash(workspace, "git fsck >&2; git log; git status -s") == history


def test_a_commit_that_git_has_packed_away_since_is_not_half_undone(daemon, do, workspace):
    lay_out({"files": {"a.txt": "a"}, "setup": f"{REPOSITORY}; git gc -q"}, workspace)
    turn = do(shell("echo b >> a.txt; git commit -qam two"))
    bash(workspace, "git pack-refs --all")
    undone = daemon.undo(turn)
    assert (
        undone["changes"] == [] and len(set(undone["reasons"].values())) == 1 and not bash(workspace, "git status -s")
    )


@pytest.mark.parametrize("action", [step("move", path="p", to="q"), shell("mv p q"), step("delete", path="p")], ids=str)
def test_a_project_is_moved_or_deleted_whole_and_comes_back(daemon, do, workspace, action):
    lay_out(
        {"files": {"p/a.txt": "a"}, "setup": f"cd p; {REPOSITORY}; git config pull.ff only; touch .git/hooks/x"},
        workspace,
    )
    turn = do(action)
    assert "Removed the git repository in `p`" in turn["answer"] and not (workspace / "p").exists()
    bash(workspace, "test ! -e q || git -C q status")
    assert (
        daemon.undo(turn)["kept"] == []
        and bash(workspace, "ls; cd p; git fsck; git status -s; git log --format=%s") == "p\none\n"
    )


def test_send_undoes_the_last_turn_in_its_folder(daemon, workspace):
    daemon.cli("send", "-y", planned(step("write", path="a", text="a")), cwd=workspace)
    assert texts(workspace) and daemon.cli("send", "/undo", cwd=workspace).stdout == "Undone. Deleted `a`.\n"


def test_a_commit_is_undone_after_a_mere_look_and_a_tag_on_it_still_works(daemon, do, workspace):
    lay_out({"files": {"a.txt": "a"}, "setup": REPOSITORY}, workspace)
    turn = do(shell("echo b >> a.txt; git commit -qam two"))
    bash(workspace, "touch a.txt; git status; git tag mine")
    assert daemon.undo(turn)["kept"] == []
    assert bash(workspace, "git fsck >&2; git log --format=%s; git status -s; git show mine:a.txt") == "one\nab\n"


def test_a_new_repository_is_removed_only_if_nobody_has_used_it(daemon, do, workspace):
    (workspace / "a.txt").write_text("a")
    assert daemon.undo(do(shell(REPOSITORY)))["kept"] == [] and os.listdir(workspace) == ["a.txt"]
    turn = do(shell(REPOSITORY))
    bash(workspace, "git tag mine")
    assert daemon.undo(turn)["changes"] == [] and bash(workspace, "git log mine --format=%s") == "one\n"


def test_a_moved_file_stays_when_its_old_name_is_taken(daemon, do, workspace):
    (workspace / "report.txt").write_text("first")
    turn = do(step("move", path="report.txt", to="old/"))
    (workspace / "report.txt").write_text("second")
    assert daemon.undo(turn)["kept"] == ["old", "old/report.txt", "report.txt"]
    assert texts(workspace) == {"report.txt": "second", "old/report.txt": "first"}
    (workspace / "report.txt").rename(workspace / "new.txt")
    assert daemon.undo(turn)["kept"] == [] and texts(workspace) == {"report.txt": "first", "new.txt": "second"}


def traits(path):
    status = path.stat()
    return status.st_mode, status.st_uid, status.st_nlink, os.getxattr(path, "user.colour"), status.st_mtime_ns


@pytest.mark.parametrize(
    "action",
    [
        step("delete", path="d"),
        step("move", path="d", to="e"),
        step("append", path="d/a.txt", text="more"),
        shell("rm -r d"),
        shell("mv d e"),
        shell("rm -r d", network=True),
        shell("sed -i s/a/b/ d/a.txt", network=True),
    ],
    ids=str,
)
def test_times_modes_attributes_and_hard_links_come_back(daemon, do, workspace, action):
    lay_out({"files": {"d/a.txt": "a\n"}, "setup": "ln d/a.txt twin.txt; chmod 750 d d/a.txt"}, workspace)
    paths = [workspace / "d/a.txt", workspace / "d"]
    for path in paths:
        os.setxattr(path, "user.colour", b"red")
        os.utime(path, ns=(LONG_AGO, LONG_AGO))
    before = [traits(path) for path in paths]
    turn = do(action)
    if action["tool"] == "append":
        assert traits(paths[0])[:4] == before[0][:4] and (workspace / "twin.txt").read_text() == "a\nmore\n"
    assert daemon.undo(turn)["kept"] == [] and texts(workspace) == {"d/a.txt": "a\n", "twin.txt": "a\n"}
    assert traits(paths[0]) == before[0] and paths[0].samefile(workspace / "twin.txt")
    assert traits(paths[1]) == before[1] or action["args"].get("command", "").startswith("sed")


def test_an_edit_keeps_the_attributes_and_a_deleted_file_rejoins_a_link_elsewhere(daemon, do, workspace):
    lay_out({"files": {"a.txt": "a\n", "b.txt": "b\n"}, "setup": "ln b.txt ../elsewhere"}, workspace)
    os.setxattr(workspace / "a.txt", "user.colour", b"red")
    turn = do(step("append", path="a.txt", text="more"), step("delete", path="b.txt"))
    assert os.getxattr(workspace / "a.txt", "user.colour") == b"red"
    daemon.undo(turn)
    assert (workspace / "b.txt").samefile(workspace.parent / "elsewhere") and (workspace / "b.txt").stat().st_nlink == 2


@pytest.mark.parametrize("action", [step("delete", path="d"), shell("rm -r d"), shell("rm -r d", True)], ids=str)
def test_names_that_are_not_text_come_back_byte_for_byte(daemon, do, workspace, action):
    (workspace / "d").mkdir()
    for number, name in enumerate((b"caf\xe9", b"caf\xe8", rb"caf\xe9")):
        (workspace / "d" / os.fsdecode(name)).write_text(str(number))
    before = contents(workspace)
    (workspace / "d/link").symlink_to(os.fsdecode(b"n\xf6where"))
    turn = do(action)
    assert not os.listdir(workspace) and r"caf\xe9" in daemon.http.get(f"/c/{turn['session']}").text
    assert daemon.undo(turn)["kept"] == [] and contents(workspace) == before
    assert os.readlink(bytes(workspace / "d/link")) == b"n\xf6where"


@both_ways
@pytest.mark.parametrize(("old", "new"), [(0o000, 0o755), (0o755, 0o000)])
def test_opening_or_closing_a_folder_changes_only_its_mode(daemon, do, workspace, network, old, new):
    lay_out({"files": {"d/a.txt": "a"}, "setup": f"chmod {old:03o} d"}, workspace)
    turn = do(shell(f"chmod {new:03o} d", network))
    assert turn["changed"] == ["d"] and daemon.undo(turn)["kept"] == []
    assert (workspace / "d").stat().st_mode & 0o777 == old
    assert bash(workspace, "chmod 755 d; cat d/a.txt") == "a"


def test_opening_an_unreadable_file_changes_only_its_mode(daemon, do, workspace):
    lay_out({"files": {"a.txt": "a"}}, workspace)
    (workspace / "a.txt").chmod(0)
    assert daemon.undo(do(shell("chmod 644 a.txt", network=True)))["kept"] == []
    assert bash(workspace, "stat -c %a a.txt; chmod 600 a.txt; cat a.txt") == "0\na"


@pytest.mark.parametrize("action", [step("delete", path="d"), shell("chmod -R u+w d; rm -r d", True)], ids=str)
def test_a_read_only_folder_comes_back_with_its_files(daemon, do, workspace, action):
    before = lay_out({"files": {"d/a": "a", "d/e/b": "b"}, "setup": "chmod 555 d d/e"}, workspace)
    turn = do(action)
    assert not os.listdir(workspace) and daemon.undo(turn)["kept"] == []
    assert contents(workspace) == before and bash(workspace, "stat -c %a d d/e") == "555\n555\n"


def test_a_damaged_copy_is_never_put_in_place(daemon, do, workspace):
    (workspace / "a.txt").write_text("the copy of this will be cut\n")
    turn = do(step("append", path="a.txt", text="more"))
    (change,) = daemon.get(f"/api/sessions/{turn['session']}/turns/{turn['id']}/undo")["changes"]
    os.truncate(daemon.home / "checkpoints/blobs" / change["after"]["content"], 3)
    reply = daemon.command(turn["session"], "/undo")
    assert "Nothing was undone" in reply and "copy is damaged" in reply
    assert (workspace / "a.txt").read_text().endswith("cut\nmore\n")


def test_undo_tries_the_same_turn_again_until_told_to_pass_it(daemon, do, session, workspace):
    do(step("write", path="first", text="1"))
    do(step("write", path="second", text="2"), step("write", path="third", text="3"))
    (workspace / "second").write_text("mine")
    assert "Nothing has been touched" in daemon.command(session, "/undo preview") and len(texts(workspace)) == 3
    assert daemon.command(session, "/undo").startswith("Partly undone")
    assert daemon.command(session, "/undo").startswith("Nothing was undone")
    assert texts(workspace) == {"first": "1\n", "second": "mine"}
    assert daemon.command(session, "/undo earlier").startswith("Undone")
    (workspace / "second").write_text("2\n")
    assert daemon.command(session, "/undo").startswith("Undone") and texts(workspace) == {}


@pytest.mark.parametrize(
    "later", [step("move", path="a", to="b"), step("append", path="a", text="2"), step("delete", path="a")], ids=str
)
def test_turns_undone_out_of_order_tell_the_truth_and_can_be_tried_again(daemon, do, session, workspace, later):
    first, second = do(step("write", path="a", text="1")), do(later)
    assert daemon.undo(first)["changes"] == []
    assert "Nothing was undone" in (page := daemon.http.get(f"/c/{session}").text) and page.count('action="undo"') == 2
    daemon.undo(second)
    assert texts(workspace) == {"a": "1\n"}
    assert daemon.command(session, "/undo").startswith("Undone") and texts(workspace) == {}


def test_an_upload_during_a_failing_command_is_not_its_work(daemon, session, workspace):
    command = "touch began; until test -e mine.txt; do sleep 0.02; done; sleep 0.1; false"
    turn = daemon.begun(session, planned(shell(command, network=True)))
    until((workspace / "began").exists)
    daemon.http.post(f"/api/sessions/{session}/files?name=mine.txt", content=b"mine")
    daemon.undo(daemon.settled(turn))
    assert texts(workspace) == {"mine.txt": "mine"}


def test_a_planted_hook_is_taken_back_without_the_persons_edit(daemon, session, workspace):
    command = "mkdir -p .git/hooks; touch .git/hooks/x; until test -e mine.txt; do sleep 0.02; done"
    turn = daemon.begun(session, planned(shell(command, network=True)))
    until((workspace / ".git/hooks/x").exists)
    (workspace / "mine.txt").touch()
    daemon.settled(turn)
    assert (workspace / "mine.txt").exists() and not (workspace / ".git/hooks/x").exists()


def test_an_upload_to_a_closed_or_vanished_workspace_names_the_cause(daemon, session, workspace):
    for spoil, cause in ((lambda: workspace.chmod(0o555), "cannot be written"), (workspace.rmdir, "no longer exists")):
        spoil()
        response = daemon.http.post(f"/api/sessions/{session}/files?name=a", content=b"a")
        assert response.status_code == 409 and cause in response.text


def test_notes_are_undone_line_by_line(daemon, do):
    def note():
        return daemon.get("/api/notes/memory")["text"]

    stored = do(step("remember", text="the code is 4471"), intent="memorize")
    added = do(step("remember", text="the cat is Tom"), intent="memorize")
    corrected = do(step("remember", text="the code is 9020", replaces="the code is 4471"), intent="memorize")
    forgotten = do(step("forget", line="the cat is Tom"), intent="memorize")
    assert daemon.undo(stored)["kept"] == ["the note memory"] and note() == "- the code is 9020\n"
    for turn in (corrected, forgotten):
        assert daemon.undo(turn)["restored"] == ["Took back the change to the note memory."]
    assert note() == "- the code is 4471\n- the cat is Tom\n"
    daemon.undo(added)
    assert note() == "- the code is 4471\n"
    daemon.undo(stored)
    assert daemon.get("/api/notes")["notes"] == []


def test_setting_and_cancelling_a_schedule_are_undone(daemon, do, session):
    do(step("schedule", when="every day at 8", text="feed the hens"), intent="set_reminder")
    before = daemon.get("/api/schedules")
    do(step("cancel_schedule", about="hens"), intent="set_reminder")
    assert "Set again the schedule" in daemon.command(session, "/undo") and daemon.get("/api/schedules") == before
    daemon.command(session, "/undo")
    assert daemon.get("/api/schedules") == {"schedules": []}
