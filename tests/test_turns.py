"""A turn from request to reply, on the real daemon with a scripted model."""

import json
import threading
from itertools import takewhile

import pytest
from websockets.sync.client import connect

from tests.outside import Reply, Service, chat_stream, html, planned, step
from tests.process import until

REPLAN = {"reasoning": "Wrong text.", "action": "replan", "answer": ""}


def kinds(daemon, session):
    return [event["type"] for event in daemon.events(session)]


def test_a_question_about_a_file_is_planned_run_answered_and_judged(daemon, model, session, workspace):
    (workspace / "a.txt").write_text("The code is 4471.\n")
    model.plan(step("read", path="a.txt"))
    model.answers.append("It is 4471.")
    turn = daemon.say(session, "what is the code?")
    assert turn["answer"] == "It is 4471.\n\nFrom `a.txt`: “The code is 4471.”" and turn["verdict"] == "passed"
    assert "a.txt says: The code is 4471." in turn["evidence"]
    assert kinds(daemon, session) == (
        "turn_queued turn_started intent_chosen plan_made tool_started tool_finished "
        "plan_made answer_drafted judged turn_ended".split()
    )
    assert "The code is 4471." in model.moves()[1]
    logged = json.loads((daemon.home / "planner_candidates.jsonl").read_text())
    assert set(logged) == {"index", "score", "tie_breaker", "rationale", "response"}


def test_a_write_waits_for_approval_and_shows_its_diff(daemon, session, workspace):
    (workspace / "a.txt").write_text("one\n")
    turn = daemon.say(session, planned(step("append", path="a.txt", text="two")))
    assert turn["status"] == "waiting" and "+two" in turn["approval"]["preview"]
    assert turn["approval"] in daemon.get("/api/approvals")["approvals"]
    assert (workspace / "a.txt").read_text() == "one\n"
    assert "Changed `a.txt` (1 line added, 0 removed)." in daemon.decide(turn)["answer"]
    assert (workspace / "a.txt").read_text() == "one\ntwo\n"
    assert daemon.http.post(f"/api/approvals/{turn['approval']['id']}", json={"decision": "approve"}).status_code == 404


def test_a_denied_step_does_not_run(daemon, session, workspace):
    turn = daemon.decide(daemon.say(session, planned(step("write", path="a.txt", text="x"))), "deny")
    assert turn["status"] == "cancelled" and not list(workspace.iterdir())


def test_feedback_on_a_denial_makes_a_new_plan(daemon, model, session, workspace):
    model.plan(step("write", path="a.txt", text="x"))
    model.plan(step("write", path="b.txt", text="x"))
    turn = daemon.decide(daemon.say(session, "save x"), "deny", feedback="call it b.txt")
    assert "call it b.txt" in model.moves()[-1]
    assert daemon.decide(turn)["changed"] == ["b.txt"] and not (workspace / "a.txt").exists()


def test_a_dry_run_stops_after_the_plan(daemon, session, workspace):
    turn = daemon.say(session, planned(step("write", path="a.txt", text="x")), dry_run=True, approve_all=True)
    assert 'write(path="a.txt"' in turn["answer"] and not list(workspace.iterdir())


def test_a_command_that_keeps_failing_is_reported_and_not_run_again(daemon, model, session):
    for _ in range(9):
        model.plan(step("shell", command="echo broken; exit 3"), goes_on=True)
    turn = daemon.say(session, "try it", approve_all=True)
    assert (turn["status"], turn["verdict"]) == ("failed", "failed")
    assert "exit code 3" in turn["answer"] and "broken" in turn["answer"]
    assert kinds(daemon, session).count("tool_started") == 1


def test_a_repeated_call_with_the_same_result_leads_to_another_plan(daemon, model, session):
    for _ in range(2):
        model.plan(step("read", path="."), goes_on=True)
    assert daemon.say(session, "look around")["status"] == "done"
    assert kinds(daemon, session).count("tool_started") == 1
    assert "-60" in json.dumps(daemon.events(session))


def test_an_answer_that_quotes_a_tool_call_runs_nothing(daemon, model, session, workspace):
    model.answers.append(json.dumps({"steps": [step("write", path="a.txt", text="x")]}))
    assert daemon.say(session, "show an example", approve_all=True)["verdict"] == "unchecked"
    assert "tool_started" not in kinds(daemon, session)


def test_long_tool_output_is_cut_and_says_so(daemon, session):
    daemon.say(session, planned(step("shell", command="seq 200000")), approve_all=True)
    output = next(event for event in daemon.events(session) if event["type"] == "tool_finished")["output"]
    assert "[Cut:" in output and len(output) < 6200 and output.endswith("200000")


def test_an_approval_shows_that_a_command_wants_the_network(daemon, session):
    turn = daemon.say(session, planned(step("shell", command="true", network=True)))
    assert {"network", "outside"} <= set(turn["approval"]["effects"])


def test_a_command_cannot_plant_a_skill_or_hook_but_can_start_a_repository(daemon, session, workspace):
    for command in (
        "mkdir -p .agents/skills/x; touch .agents/skills/x/SKILL.md",
        "git init -q; git config core.fsmonitor x",
    ):
        daemon.say(session, planned(step("shell", command=command)), approve_all=True)
        assert not list(workspace.iterdir())
    daemon.say(session, planned(step("shell", command="git init -q")), approve_all=True)
    assert (workspace / ".git" / "config").exists()


def test_a_reply_says_so_when_a_check_dropped_the_draft(daemon, model, session, workspace):
    (workspace / "a").write_text("a")
    model.choices.append("edit_file")
    model.answers += ["Done."] * 3
    turn = daemon.say(session, planned(step("shell", command="rm a")), approve_all=True)
    assert "No file was changed" in turn["answer"] and (workspace / "a").exists()


def test_cancel_stops_a_running_command_and_the_next_turn_runs(daemon, session, workspace):
    first = daemon.begun(session, planned(step("shell", command="touch began; sleep 600", network=True)))
    second, third = (daemon.say(session, text, wait=False) for text in ("two", "three"))
    until((workspace / "began").exists)
    assert daemon.post(f"/api/sessions/{session}/turns/{second['id']}/cancel")["status"] == "cancelled"
    cancelled = daemon.post(f"/api/sessions/{session}/turns/{first['id']}/cancel")
    assert (cancelled["status"], cancelled["changed"]) == ("cancelled", ["began"])
    assert daemon.settled(third)["status"] == "done"


def test_one_turn_at_a_time_writes_to_nested_workspaces_while_reads_go_on(daemon, session, workspace):
    (workspace / "inner").mkdir()
    holding = "touch began; until test -e release; do sleep 0.02; done"
    first = daemon.begun(session, planned(step("shell", command=holding, network=True)))
    until((workspace / "began").exists)
    second = daemon.say(
        daemon.session(workspace / "inner"),
        planned(step("write", path="x", text="x")),
        approve_all=True,
        wait=False,
    )
    assert daemon.say(daemon.session(workspace), planned(step("read", path=".")))["status"] == "done"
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
    assert all("sailor" in prompt and "Petrel" in prompt for prompt in model.moves()[-1:])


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
    model.plan(step("python", code="1 + 1"))
    model.plan(step("python", code="2 + 2"))
    model.rulings.append(REPLAN)
    session = daemon.session()
    assert daemon.say(session, "sum")["verdict"] == "passed"
    assert [request.body["model"] for request in model.received] == ["scripted"] * 4 + ["big"] * 3
    assert "passed to big" in daemon.http.get(f"/c/{session}").text


def test_a_step_with_no_checkpoint_asks_even_under_approve_all(own_daemon, model):
    model.choices.append("delete_files")
    daemon = own_daemon({"checkpoints": {"max_mb": 0}})
    (daemon.workspace / "a.txt").write_text("x")
    turn = daemon.say(daemon.session(), planned(step("delete", path="a.txt")), approve_all=True)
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
        model.plan(step("python", code=f"{number} + 1"), goes_on=True)
    turn = daemon.say(daemon.session(), "Keep going")
    assert turn["status"] == "failed" and "planner.max_plans" in turn["answer"] and len(model.plans) == 1


def test_a_checkpoint_expires(own_daemon, model):
    model.choices.append("delete_files")
    daemon = own_daemon({"checkpoints": {"keep_days": 1e-9}})
    (daemon.workspace / "a.txt").write_text("old")
    daemon.say(daemon.session(), planned(step("delete", path="a.txt")), approve_all=True)

    def copies():
        return [path for path in (daemon.home / "checkpoints" / "blobs").iterdir() if path.is_file()]

    assert copies()
    daemon.stop()
    daemon.start()
    until(lambda: not copies())


@pytest.mark.parametrize(("path", "old", "new", "counts"), [("m.py", "2", "1", True), ("t.py", "1", "2", False)])
def test_tests_that_fail_and_then_pass_are_evidence_unless_changed(
    daemon, model, session, workspace, path, old, new, counts
):
    (workspace / "m.py").write_text("N = 2\n")
    (workspace / "t.py").write_text("from m import N\nassert N == 1\n")
    model.plan(step("shell", command="python t.py"), goes_on=True)
    model.plan(step("edit", path=path, old=old, new=new), goes_on=True)
    model.plan(step("shell", command="python t.py"))
    turn = daemon.say(session, "fix the test", approve_all=True)
    assert "AssertionError" in model.moves()[1] and ("succeeds after it" in turn["evidence"][0]) == counts
    assert turn["changed"] == [path]


def test_repeating_a_lasting_effect_asks_even_under_approve_all(daemon, model, session, workspace):
    for command in ("echo x >> a.txt", "true", "echo x >> a.txt"):
        model.plan(step("shell", command=command, network=True), goes_on=True)
    turn = daemon.decide(daemon.decide(daemon.say(session, "add x", approve_all=True)))
    assert "already ran" in turn["approval"]["reason"] and (workspace / "a.txt").read_text() == "x\n"


def test_no_step_runs_after_one_that_failed(daemon, model, session, workspace):
    (workspace / "a.txt").write_text("only copy")
    steps = step("copy", path="b.txt", to="safe/"), step("delete", path="a.txt")
    daemon.say(session, planned(*steps), approve_all=True)
    assert kinds(daemon, session).count("tool_started") == 1 and "Not run" in model.moves()[1]
    assert (workspace / "a.txt").exists()


def test_a_question_is_a_reply_and_its_answer_continues_the_job(daemon, model, session, workspace):
    model.plan(step("ask", text="Which name?"), goes_on=True)
    assert daemon.say(session, "save my pin")["answer"] == "Which name?"
    model.plan(step("write", path="pin.txt", text="x"))
    assert daemon.say(session, "pin.txt", approve_all=True)["changed"] == ["pin.txt"]
    assert all(text in model.moves()[-1] for text in ("save my pin", "Which name?"))


def test_a_claim_that_the_log_does_not_show_is_never_sent_or_streamed(daemon, model, session):
    model.choices += ["phone_pay_or_book", "yes", "yes"]
    model.answers += ["I have sent the money."] * 2
    with connect(f"ws{daemon.url[4:]}/api/sessions/{session}/stream", additional_headers=daemon.headers) as socket:
        turn = daemon.say(session, "pay Ann")
        seen = list(takewhile(lambda event: event["type"] != "turn_ended", map(json.loads, socket)))
    assert turn["answer"].startswith("I have not done that") and turn["verdict"] == "unchecked"
    assert "text_delta" not in {event["type"] for event in seen}


def test_a_figure_that_nothing_shows_is_sent_back_and_never_passed(daemon, model, session, workspace):
    (workspace / "rent.txt").write_text("Rent is 940.\n")
    model.choices.append("look_in_my_files")
    model.answers += ["It is 950."] * 2
    turn = daemon.say(session, "what is the rent?")
    assert "shows 950" in model.moves()[1] and turn["verdict"] == "unchecked"


def test_a_job_of_forty_steps_fits_a_window_of_8192_tokens(own_daemon, model):
    daemon = own_daemon(model.config(context_window_tokens=8192))
    for number in range(40):
        (daemon.workspace / f"{number}.txt").write_text(f"page{number} " * 400)
        model.plan(step("read", path=f"{number}.txt"), goes_on=True)
    assert daemon.say(daemon.session(), "Go through them")["status"] == "done"
    assert max(len(json.dumps(each.body["messages"])) for each in model.received) < 8192 * 3.5
    assert "page39 page39" in model.moves()[40] and "page3 page3 " * 20 not in model.moves()[40]


def test_reads_of_one_move_run_side_by_side(own_daemon, model):
    both = threading.Barrier(2)
    site = Service(lambda _: html("Here", f"Arrived as number {both.wait(20)} of the two that were expected."))
    daemon = own_daemon({"web": {"allowed_hosts": ["127.0.0.1"]}})
    model.plan(*(step("web_fetch", url=f"{site.url}/{name}") for name in "ab"))
    daemon.say(daemon.session(), f"Compare {site.url}/a and {site.url}/b")
    site.close()
    assert model.moves()[1].count("Arrived as") == 2
