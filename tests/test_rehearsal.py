"""Changes are rehearsed, shown as one diff and applied exactly, on an overlay and on a copy."""

import os

import pytest

from tests.bench.tasks.check import contents, lay_out
from tests.outside import ScriptedModel, planned, step
from tests.process import DaemonProcess

REPLAN = {"reasoning": "Wrong text.", "action": "replan", "answer": ""}
LONG_AGO = 1_000_000_000


@pytest.fixture(scope="module", params=["bubblewrap", "landlock"])
def shared(request, tmp_path_factory):
    model, folder = ScriptedModel(), tmp_path_factory.mktemp("rehearsal")
    config = model.config() | {"sandbox": {"backend": request.param}}
    with DaemonProcess(folder, config, HOME=str(folder)) as daemon:
        if daemon.get("/api/status")["sandbox"] != request.param:
            pytest.skip(f"{request.param} does not work here")
        yield daemon, model
    model.close()


def test_programs_and_tools_see_each_others_work_and_one_approval_applies_it_all(daemon, model, session, workspace):
    before = lay_out({"files": {"d/a.txt": "a\n", "d/e/b.txt": "b\n", "c.csv": "n\n1\n", "x/y": "y"}}, workspace)
    os.utime(workspace / "d/a.txt", (LONG_AGO, LONG_AGO))
    steps = [
        step("append", path="c.csv", text="2"),
        step("move", path="d/e", to="./f"),
        step("python", code='os.rename("d", "g")\nprint(sorted(map(str, Path().rglob("*.txt"))))'),
        step("shell", command="rm -r x; mkdir x; echo $RANDOM$RANDOM > x/z; cat c.csv >> f/b.txt"),
        step("sql", query="SELECT SUM(n) * 111 FROM 'c.csv'"),
        step("read", path="x/z"),
    ]
    model.choices.append("delete_files")
    turn = daemon.say(session, planned(*steps))
    assert contents(workspace) == before
    assert "['f/b.txt', 'g/a.txt']" in model.moves()[1] and "333" in model.moves()[1]
    assert "`d/a.txt` to `g/a.txt`" in turn["approval"]["preview"] and "`x/y`" in turn["approval"]["preview"]
    assert daemon.decide(turn)["status"] == "done"
    after = contents(workspace)
    assert f"+{after.pop('x/z').decode().strip()}" in turn["approval"]["preview"], "the program is not run again"
    assert after == {"g/a.txt": b"a\n", "f/b.txt": b"b\nn\n1\n2\n", "c.csv": b"n\n1\n2\n"}
    assert (workspace / "g/a.txt").stat().st_mtime == LONG_AGO and not (workspace / "d").exists()
    daemon.post(f"/api/sessions/{session}/turns/{turn['id']}/undo")
    assert contents(workspace) == before


def test_a_program_that_fails_half_way_leaves_nothing(daemon, session, workspace):
    before = lay_out({"files": {"a.txt": "a"}}, workspace)
    turn = daemon.say(session, planned(step("python", code='os.remove("a.txt")\n1 / 0')), approve_all=True)
    assert contents(workspace) == before and turn["changed"] == [] and turn["verdict"] != "passed"


def test_the_judge_sees_the_real_diff_and_what_it_rejects_is_never_applied(daemon, model, session, workspace):
    before = lay_out({"files": {"a.txt": "one\n"}}, workspace)
    for number in range(3):
        model.plan(step("shell", command=f"echo wrong{number} | rev >> a.txt"))
        model.rulings.append(REPLAN)
    turn = daemon.say(session, "add to a.txt", approve_all=True)
    assert any("Judge whether" in prompt and "+0gnorw" in prompt for prompt in model.prompts())
    assert turn["status"] == "failed" and "No file was changed" in turn["answer"] and contents(workspace) == before


@pytest.mark.parametrize("command", ["rm a.txt", "sort a.txt > a.txt", "echo b > a.txt", "mv b.txt a.txt"])
def test_under_approve_all_a_loss_that_was_not_passed_waits(daemon, model, session, workspace, command):
    before = lay_out({"files": {"a.txt": "c\nb\na\n", "b.txt": "z"}}, workspace)
    model.choices.append("look_in_my_files")
    for spaces in ("", " "):
        model.plan(step("shell", command=command + spaces))
    turn = daemon.say(session, "how would I do that?", approve_all=True)
    assert "deletes or rewrites a.txt" in turn["approval"]["reason"] and contents(workspace) == before


def test_a_file_that_changes_while_the_approval_waits_is_not_overwritten(daemon, model, session, workspace):
    (workspace / "a.txt").write_text("old\n")
    turn = daemon.say(session, planned(step("append", path="a.txt", text="new")))
    (workspace / "a.txt").write_text("precious\n")
    model.plan(step("append", path="a.txt", text="new"))
    again = daemon.decide(turn)
    assert "changed meanwhile" in model.moves()[-1] and (workspace / "a.txt").read_text() == "precious\n"
    assert daemon.decide(again)["status"] == "done" and (workspace / "a.txt").read_text() == "precious\nnew\n"


def test_git_is_read_without_approval_and_a_commit_is_rehearsed(daemon, session, workspace):
    setup = "git init -q; git config user.name a; git config user.email a@example.org; git add .; git commit -qm one"
    lay_out({"files": {"a.txt": "a"}, "setup": setup + "; echo b > a.txt"}, workspace)
    assert daemon.say(session, planned(step("shell", command="git status; git diff; git log")))["status"] == "done"
    turn = daemon.say(session, planned(step("shell", command="git commit -am two")))
    assert "git repository" in turn["approval"]["preview"] and "git commit -am two" in turn["approval"]["preview"]
    daemon.decide(turn)
    lay_out({"files": {}, "setup": 'git fsck; test "$(git log --format=%s -1)$(git status -s)" = two'}, workspace)


def test_a_step_that_needs_the_network_comes_after_the_draft_and_asks_first(daemon, session, workspace):
    steps = step("write", path="a", text="x"), step("shell", command="cp a b", network=True)
    second = daemon.decide(daemon.say(session, planned(*steps)))
    assert "network" in second["approval"]["effects"] and list(contents(workspace)) == ["a"]
    assert daemon.decide(second)["changed"] == ["a", "b"]


def test_a_rehearsed_program_cannot_read_or_remove_the_daemons_secrets(daemon, model):
    session, config = daemon.session(daemon.folder), daemon.home / "config.toml"
    command = "cat home/config.toml; rm -rf home; true"
    daemon.say(session, planned(step("shell", command=command)), approve_all=True)
    assert config.exists() and "openai-compatible" not in model.moves()[-1]
