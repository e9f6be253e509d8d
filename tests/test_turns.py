"""A turn from request to reply, on the real daemon with a scripted model."""

import json
import threading

import pytest

from tests.outside import MORE, Reply, chat_stream, planned, step
from tests.process import until

REPLAN = {"reasoning": "Wrong text.", "action": "replan", "answer": ""}


def kinds(daemon, session):
    return [event["type"] for event in daemon.events(session)]


def test_a_question_about_a_file_is_planned_run_answered_and_judged(daemon, model, session, workspace):
    (workspace / "a.txt").write_text("The code is 4471.\n")
    model.plan(step("read_file", path="a.txt"))
    model.answers.append("It is 4471.")
    turn = daemon.say(session, "what is the code?")
    assert (turn["status"], turn["answer"], turn["verdict"]) == ("done", "It is 4471.", "passed")
    assert kinds(daemon, session) == (
        "turn_queued turn_started intent_chosen plan_made tool_started tool_finished "
        "answer_drafted judged turn_ended".split()
    )
    assert "The code is 4471." in model.prompts()[1]
    logged = json.loads((daemon.home / "planner_candidates.jsonl").read_text())
    assert set(logged) == {"index", "score", "tie_breaker", "rationale", "response"}


def test_a_write_waits_for_approval_and_shows_its_diff(daemon, session, workspace):
    (workspace / "a.txt").write_text("one\n")
    turn = daemon.say(session, planned(step("append_file", path="a.txt", text="two")))
    assert turn["status"] == "waiting" and "+two" in turn["approval"]["preview"]
    assert turn["approval"] in daemon.get("/api/approvals")["approvals"]
    assert (workspace / "a.txt").read_text() == "one\n"
    assert "Changed `a.txt` (1 line added, 0 removed)." in daemon.decide(turn)["answer"]
    assert (workspace / "a.txt").read_text() == "one\ntwo\n"
    assert daemon.http.post(f"/api/approvals/{turn['approval']['id']}", json={"decision": "approve"}).status_code == 404


def test_a_denied_step_does_not_run(daemon, session, workspace):
    turn = daemon.decide(daemon.say(session, planned(step("write_file", path="a.txt", text="x"))), "deny")
    assert turn["status"] == "cancelled" and not list(workspace.iterdir())


def test_feedback_on_a_denial_makes_a_new_plan(daemon, model, session, workspace):
    model.plan(step("write_file", path="a.txt", text="x"))
    model.plan(step("write_file", path="b.txt", text="x"))
    turn = daemon.decide(daemon.say(session, "save x"), "deny", feedback="call it b.txt")
    assert "call it b.txt" in model.prompts()[-1]
    assert daemon.decide(turn)["changed"] == ["b.txt"] and not (workspace / "a.txt").exists()


def test_an_approval_is_asked_again_if_the_file_changed(daemon, session, workspace):
    (workspace / "a.txt").write_text("old\n")
    turn = daemon.say(session, planned(step("delete_files", files="a.txt")))
    (workspace / "a.txt").write_text("precious\n")
    again = daemon.decide(turn)
    assert again["status"] == "waiting" and "changed" in again["approval"]["reason"]
    assert (workspace / "a.txt").exists()


def test_a_dry_run_stops_after_the_plan(daemon, session, workspace):
    turn = daemon.say(session, planned(step("write_file", path="a.txt", text="x")), dry_run=True, approve_all=True)
    assert 'write_file(path="a.txt"' in turn["answer"] and not list(workspace.iterdir())


def test_the_executor_fills_an_argument_from_an_earlier_result(daemon, model, session, workspace):
    model.plan(step("calculate", expression="6 * 7"), step("write_file", path="n.txt", text=None))
    model.plan(step("write_file", path="n.txt", text="42"), end=None)
    daemon.say(session, "save six sevens", approve_all=True)
    assert "Result: 42" in model.prompts()[1] and (workspace / "n.txt").read_text() == "42\n"


def test_a_rejected_attempt_is_rolled_back_before_the_next(daemon, model, session, workspace):
    (workspace / "a.txt").write_text("one\n")
    model.plan(step("shell", command="echo wrong >> a.txt; touch stray", network=False))
    model.plan(step("append_file", path="a.txt", text="right"))
    model.rulings.append(REPLAN)
    turn = daemon.say(session, "add to a.txt", approve_all=True)
    assert "+wrong" in model.prompts()[2], "the judge sees what the command did on disk"
    assert turn["changed"] == ["a.txt"] and "rolled_back" in kinds(daemon, session)
    assert (workspace / "a.txt").read_text() == "one\nright\n" and not (workspace / "stray").exists()


def test_a_redirect_that_empties_its_input_is_undone_and_admitted(daemon, session, workspace):
    (workspace / "a.txt").write_text("b\na\n")
    daemon_plan = planned(step("shell", command="sort a.txt > a.txt", network=False))
    turn = daemon.say(session, daemon_plan, approve_all=True)
    assert (workspace / "a.txt").read_text() == "b\na\n" and turn["changed"] == []
    assert "It left a.txt empty." in json.dumps(daemon.events(session))


def test_a_command_that_keeps_failing_is_reported_and_not_run_again(daemon, model, session):
    for _ in range(4):
        model.plan(step("shell", command="echo broken; exit 3", network=False))
    turn = daemon.say(session, "try it", approve_all=True)
    assert (turn["status"], turn["verdict"]) == ("failed", "failed")
    assert "exit code was 3" in turn["answer"] and "broken" in turn["answer"]
    assert kinds(daemon, session).count("tool_started") == 1


def test_a_strong_model_keeps_planning_through_a_long_job(daemon, model, session, workspace):
    (workspace / "t.py").write_text("assert 1 == 2\n")
    model.plan(step("run_script", path="t.py", arguments=""), end=MORE)
    model.plan(step("replace_text", path="t.py", old="2", new="1"), end=MORE)
    model.plan(step("run_script", path="t.py", arguments=""))
    turn = daemon.say(session, "fix the test", approve_all=True)
    assert "AssertionError" in model.prompts()[1]
    assert turn["verdict"] == "passed" and (workspace / "t.py").read_text() == "assert 1 == 1\n"


def test_a_repeated_call_with_the_same_result_leads_to_another_plan(daemon, model, session):
    for _ in range(2):
        model.plan(step("list_files", files="."), end=MORE)
    assert daemon.say(session, "look around")["status"] == "done"
    assert "same results" in model.prompts()[2]


def test_repeating_an_effect_asks_even_under_approve_all(daemon, model, session, workspace):
    model.plan(step("append_file", path="a.txt", text="x"), end=MORE)
    model.plan(step("append_file", path="a.txt", text="x"))
    turn = daemon.say(session, "add x", approve_all=True)
    assert "already ran" in turn["approval"]["reason"] and (workspace / "a.txt").read_text() == "x\n"


def test_an_answer_that_quotes_a_tool_call_runs_nothing(daemon, model, session, workspace):
    model.answers.append(json.dumps({"steps": [step("write_file", path="a.txt", text="x")]}))
    assert daemon.say(session, "show an example", approve_all=True)["verdict"] == "unchecked"
    assert "tool_started" not in kinds(daemon, session)


def test_long_tool_output_is_cut_and_says_so(daemon, session):
    daemon.say(session, planned(step("shell", command="seq 200000", network=False)), approve_all=True)
    output = next(event for event in daemon.events(session) if event["type"] == "tool_finished")["output"]
    assert "[Cut:" in output and len(output) < 6200 and output.endswith("200000")


def test_a_read_only_command_needs_no_approval_and_cannot_write(daemon, session, workspace):
    (workspace / "a.txt").write_text("b\nb\n")
    daemon.say(session, planned(step("shell", command="uniq a.txt out.txt", network=False)))
    assert "approval_requested" not in kinds(daemon, session) and not (workspace / "out.txt").exists()


def test_an_approval_shows_that_a_command_wants_the_network(daemon, session):
    turn = daemon.say(session, planned(step("shell", command="true", network=True)))
    assert {"network", "outside"} <= set(turn["approval"]["effects"])


def test_a_command_cannot_plant_a_skill_or_hook_but_can_start_a_repository(daemon, session, workspace):
    for command in (
        "mkdir -p .agents/skills/x; touch .agents/skills/x/SKILL.md",
        "git init -q; git config core.fsmonitor x",
    ):
        daemon.say(session, planned(step("shell", command=command, network=False)), approve_all=True)
        assert not list(workspace.iterdir())
    daemon.say(session, planned(step("shell", command="git init -q", network=False)), approve_all=True)
    assert (workspace / ".git" / "config").exists()


def test_undo_restores_shell_changes_and_keeps_a_file_edited_since(daemon, session, workspace):
    for name in "abc":
        (workspace / name).write_text(name)
    (workspace / "a").chmod(0o750)
    turn = daemon.say(
        session,
        planned(step("shell", command="rm a; echo x >> b; echo x >> c; mkdir d; touch d/e", network=False)),
        approve_all=True,
    )
    (workspace / "c").write_text("mine")
    undone = daemon.post(f"/api/sessions/{session}/turns/{turn['id']}/undo")
    assert {path.name: path.read_text() for path in workspace.iterdir()} == {"a": "a", "b": "b", "c": "mine"}
    assert undone["kept"] == ["c"] and (workspace / "a").stat().st_mode & 0o777 == 0o750
    displaced = next(change["before"]["content"] for change in undone["changes"] if change["path"] == "b")
    assert daemon.http.get(f"/api/checkpoints/{displaced}").text == "bx\n"


def test_cancel_stops_a_running_command_and_the_next_turn_runs(daemon, session, workspace):
    first = daemon.say(
        session, planned(step("shell", command="touch began; sleep 600", network=False)), approve_all=True, wait=False
    )
    second, third = (daemon.say(session, text, wait=False) for text in ("two", "three"))
    until((workspace / "began").exists)
    assert daemon.post(f"/api/sessions/{session}/turns/{second['id']}/cancel")["status"] == "cancelled"
    cancelled = daemon.post(f"/api/sessions/{session}/turns/{first['id']}/cancel")
    assert (cancelled["status"], cancelled["changed"]) == ("cancelled", ["began"])
    assert daemon.settled(third)["status"] == "done"


def test_one_turn_at_a_time_writes_to_nested_workspaces_while_reads_go_on(daemon, session, workspace):
    (workspace / "inner").mkdir()
    holding = "touch began; until test -e release; do sleep 0.02; done"
    first = daemon.say(session, planned(step("shell", command=holding, network=False)), approve_all=True, wait=False)
    until((workspace / "began").exists)
    second = daemon.say(
        daemon.session(workspace / "inner"),
        planned(step("write_file", path="x", text="x")),
        approve_all=True,
        wait=False,
    )
    assert daemon.say(daemon.session(workspace), planned(step("list_files", files=".")))["status"] == "done"
    assert not (workspace / "inner" / "x").exists()
    (workspace / "release").touch()
    assert daemon.settled(second)["changed"] == ["x"] and "inner/x" not in daemon.settled(first)["changed"]


def test_an_idempotency_key_gives_the_same_turn(daemon, session):
    def send(text):
        return daemon.http.post(f"/api/sessions/{session}/turns", json={"text": text}, headers={"Idempotency-Key": "k"})

    assert send("hi").json()["id"] == send("hi").json()["id"]
    assert send("other").status_code == 409


def test_persona_and_history_reach_the_model(daemon, model, session):
    daemon.http.put("/api/persona", json={"text": "Speak like a sailor."})
    daemon.say(session, "My boat is the Petrel.")
    daemon.say(session, "And?")
    daemon.http.put("/api/persona", json={"text": ""})
    assert all("sailor" in prompt and "Petrel" in prompt for prompt in model.prompts()[-2:])


def test_an_overflow_compacts_and_retries(daemon, model, session):
    daemon.say(session, "first")
    model.answers += [
        Reply({"error": {"message": "too long", "code": "context_length_exceeded"}}, 400),
        "A summary.",
        "Fits.",
    ]
    assert daemon.say(session, "second")["answer"] == "Fits."
    assert "A summary." in model.prompts()[-1] and "first" not in model.prompts()[-1]


def test_a_stream_cut_short_is_never_an_answer(daemon, model, session):
    model.answers.append(Reply(chat_stream("Half of a", finish=None)))
    turn = daemon.say(session, "hi")
    assert turn["status"] == "failed" and "cut short" in turn["answer"] and "Half" not in turn["answer"]


@pytest.mark.parametrize("summary_works", [True, False])
def test_a_long_conversation_goes_on_in_a_small_window(own_daemon, model, summary_works):
    daemon = own_daemon(model.config(context_window_tokens=4096))
    if not summary_works:
        config = model.config(context_window_tokens=4096) | {"efficient_model": "broken"}
        config["providers"]["bad"] = {"type": "openai", "api_key": "$UNSET_KEY", "base_url": model.url}
        config["models"]["broken"] = {"provider": "bad", "model_id": "x"}
        daemon.configure(config)
        until(lambda: daemon.get("/api/status")["roles"]["efficient"] == "broken")
    session = daemon.session()
    statuses = {
        daemon.say(session, f"Message {n}. " + "words " * 30)["status"] for n in range(200 if summary_works else 45)
    }
    compactions = [event for event in daemon.events(session) if event["type"] == "compacted"]
    assert statuses == {"done"} and {event["trimmed"] for event in compactions} == {not summary_works}
    assert max(map(len, model.prompts())) < 4096 * 4


def test_a_failed_turn_passes_to_the_escalation_model(own_daemon, model):
    config = model.config() | {"escalation_model": "big", "planner": {"max_attempts": 1}}
    config["models"]["big"] = {"provider": "mock", "model_id": "big"}
    daemon = own_daemon(config)
    model.plan(step("calculate", expression="1 + 1"))
    model.plan(step("calculate", expression="2 + 2"))
    model.rulings.append(REPLAN)
    session = daemon.session()
    assert daemon.say(session, "sum")["verdict"] == "passed"
    assert [request.body["model"] for request in model.received] == ["scripted"] * 3 + ["big"] * 3
    assert "passed to big" in daemon.http.get(f"/c/{session}").text


def test_a_step_with_no_checkpoint_asks_even_under_approve_all(own_daemon):
    daemon = own_daemon({"checkpoints": {"max_mb": 0}})
    (daemon.workspace / "a.txt").write_text("x")
    turn = daemon.say(daemon.session(), planned(step("delete_files", files="a.txt")), approve_all=True)
    assert "cannot be undone" in turn["approval"]["reason"]
    assert daemon.decide(turn)["status"] == "done" and not (daemon.workspace / "a.txt").exists()


def test_a_full_queue_is_refused(daemon, model, session):
    release = threading.Event()
    model.answers.append(part for part in ["x"] if release.wait(30))
    codes = [daemon.http.post(f"/api/sessions/{session}/turns", json={"text": "hi"}).status_code for _ in range(51)]
    daemon.http.delete(f"/api/sessions/{session}")
    release.set()
    assert codes == [200] * 50 + [429]


def test_a_long_job_stops_at_its_budget_of_plans(own_daemon, model):
    daemon = own_daemon({"planner": {"max_plans": 2}})
    for number in range(3):
        model.plan(step("calculate", expression=f"{number} + 1"), end=MORE)
    turn = daemon.say(daemon.session(), "Keep going")
    assert turn["status"] == "failed" and "planner.max_plans" in turn["answer"] and len(model.plans) == 1


def test_a_checkpoint_expires(own_daemon):
    daemon = own_daemon({"checkpoints": {"keep_days": 1e-9}})
    (daemon.workspace / "a.txt").write_text("old")
    daemon.say(daemon.session(), planned(step("delete_files", files="a.txt")), approve_all=True)

    def copies():
        return [path for path in (daemon.home / "checkpoints").rglob("*") if path.is_file()]

    assert copies()
    daemon.stop()
    daemon.start()
    until(lambda: not copies())


def test_a_folder_is_sorted_by_type_and_that_is_undone(daemon, session, workspace):
    names = {"a.JPG", "b [1].jpg", "cv.pdf", "Makefile", ".hidden.txt"}
    for name in names:
        (workspace / name).write_text(name)
    daemon.say(session, planned(step("sort_into_folders", folder=".", by="type")), approve_all=True)
    found = {str(path.relative_to(workspace)) for path in workspace.rglob("*") if path.is_file()}
    assert found == {"jpg/a.JPG", "jpg/b [1].jpg", "pdf/cv.pdf", "Makefile", ".hidden.txt"}
    daemon.post("/api/commands", text="/undo", session=session)
    assert {path.name for path in workspace.iterdir()} == names


def test_a_failing_test_is_reported(daemon, session, workspace):
    case = "import unittest\nclass Sums(unittest.TestCase):\n    def test_two(self):\n        assert 1 + 1 == 3\n"
    (workspace / "test_sums.py").write_text(case)
    turn = daemon.say(session, planned(step("run_tests")), approve_all=True)
    output = next(event["output"] for event in daemon.events(session) if event["type"] == "tool_finished")
    assert "failed" in output and "test_two" in output and turn["status"] == "done"
