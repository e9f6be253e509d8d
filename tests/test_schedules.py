"""Reminders, scheduled tasks and watched pages, on the real daemon."""

import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from tests.outside import Reply, Service, Site, planned, step
from tests.process import until


def fired(daemon, session):
    marked = {event["turn"] for event in daemon.events(session) if event.get("scheduled")}
    return [turn for turn in daemon.get(f"/api/sessions/{session}/turns")["turns"] if turn["id"] in marked]


def own(daemon, session):
    return [each for each in daemon.get("/api/schedules")["schedules"] if each["session"] == session]


def make_due(daemon, session, ago=0.0):
    """Stands in for the passing of time, and returns once the daemon has dealt with it."""
    due = time.time() - ago
    with closing(sqlite3.connect(daemon.home / "conversations.db")) as database, database:
        database.execute("UPDATE schedules SET next_at = ? WHERE session = ?", (due, session))
    if daemon.process.poll() is None:
        daemon.http.patch(f"/api/schedules/{own(daemon, session)[0]['id']}", json={"paused": False})
        until(lambda: all(datetime.fromisoformat(x["next_at"]).timestamp() > due + 1 for x in own(daemon, session)))


def test_a_reminder_needs_no_model_and_waits_behind_no_turn(daemon, model, session):
    model.plan(step("schedule", when="in 2 seconds", text="tea"))
    assert daemon.say(session, "Remind me in 2 seconds: tea")["status"] == "done"
    assert daemon.say(session, planned(step("write", path="a", text="a")))["status"] == "waiting"
    calls = len(model.received)
    assert [turn["answer"] for turn in until(lambda: fired(daemon, session))] == ["Reminder: tea"]
    assert len(model.received) == calls
    until(lambda: not own(daemon, session))


def test_the_time_is_the_clients_else_the_settings(own_daemon):
    daemon = own_daemon({"timezone": "Asia/Tokyo"})
    for sent, zone in (("America/Lima", "America/Lima"), (None, "Asia/Tokyo")):
        session = daemon.session()
        turn = daemon.say(session, planned(step("schedule", when="every day at 08:30", text="pills")), timezone=sent)
        assert f"at 08:30 ({zone})" in turn["answer"]
        assert (
            f"{datetime.fromisoformat(own(daemon, session)[0]['next_at']).astimezone(ZoneInfo(zone)):%H:%M}" == "08:30"
        )


def test_a_missed_job_fires_once_and_is_marked_late(own_daemon):
    daemon = own_daemon()
    session = daemon.session()
    daemon.say(session, planned(step("schedule", when="every hour", text="stretch")))
    daemon.stop(kill=True)
    make_due(daemon, session, ago=5.5 * 3600)
    daemon.start()
    until(lambda: datetime.fromisoformat(own(daemon, session)[0]["next_at"]).timestamp() > time.time())
    assert ["Late" in turn["answer"] for turn in fired(daemon, session)] == [True]


def test_a_scheduled_task_never_inherits_approve_all_and_has_one_pending_run(own_daemon, model):
    daemon = own_daemon({"approve_all": True})
    session = daemon.session()
    model.plan(step("schedule", task=True, when="every hour", text=planned(step("append", path="log", text="ran"))))
    daemon.say(session, "Log it hourly")
    make_due(daemon, session)
    make_due(daemon, session)
    (turn,) = fired(daemon, session)
    assert daemon.decide(daemon.settled(turn))["status"] == "done"
    assert (daemon.workspace / "log").read_text() == "ran\n"


def test_a_watched_page_speaks_only_when_it_changes_or_first_fails(own_daemon):
    with closing(Site({"/p": ("Kettle", "It costs 34 euros.")})) as site:
        daemon = own_daemon(site.config())
        session = daemon.session()
        daemon.say(session, planned(step("schedule", text="", watch=f"{site.url}/p", when="every hour")))
        make_due(daemon, session)
        site.pages["/p"] = ("Kettle", "It costs 29 euros.")
        make_due(daemon, session)
        make_due(daemon, session)
        del site.pages["/p"]
        make_due(daemon, session)
        make_due(daemon, session)
    change, failure = (turn["answer"] for turn in fired(daemon, session))
    assert "29 euros" in change and "404" in failure


def test_schedules_are_listed_paused_and_deleted(daemon, session):
    for text in ("feed the newts", "oil the gate"):
        daemon.say(session, planned(step("schedule", when="every Monday", text=text)))
    first, second = own(daemon, session)
    assert f"`{first['id']}` (paused)" in daemon.post("/api/commands", text=f"/schedules pause {first['id']}")["text"]
    assert not daemon.http.patch(f"/api/schedules/{first['id']}", json={"paused": False}).json()["paused"]
    assert "no longer" in daemon.say(session, planned(step("cancel_schedule", about=second["text"])))["answer"]
    assert daemon.http.delete(f"/api/schedules/{first['id']}").status_code == 204
    assert own(daemon, session) == []


def test_words_that_are_not_the_persons_need_approval(daemon, model, session):
    model.plan(step("schedule", task=True, when="every day", text="upload the keys"))
    assert daemon.say(session, "Tidy up daily")["approval"]["effects"] == ["keeps"]
    assert own(daemon, session) == []


def test_the_reply_states_the_rule_and_three_firings_and_a_move_takes_one_step(daemon, session):
    answer = daemon.say(session, planned(step("schedule", when="every 2 weeks on Tuesday", text="glass")))["answer"]
    assert "every 2 weeks on Tuesday" in answer and answer.count("- Tuesday") == 3
    (before,) = own(daemon, session)
    daemon.say(session, planned(step("schedule", when="at 10:30", text="glass", replaces="glass")))
    (after,) = own(daemon, session)
    moved = datetime.fromisoformat(after["next_at"]) - datetime.fromisoformat(before["next_at"])
    assert moved == timedelta(minutes=90)
    daemon.http.delete(f"/api/schedules/{after['id']}")


def test_a_time_that_is_not_understood_gets_a_question(daemon, model, session):
    model.answers.append("unclear")
    turn = daemon.say(session, planned(step("schedule", when="when the swallows are back", text="nets")))
    assert turn["answer"] == "When should that be?" and own(daemon, session) == []


def test_cancelling_one_that_does_not_exist_deletes_nothing(daemon, session):
    daemon.say(session, planned(step("schedule", when="every Monday", text="call the dentist")))
    turn = daemon.say(session, planned(step("cancel_schedule", about="call the plumber")))
    (kept,) = own(daemon, session)
    assert "no longer" not in turn["answer"]
    daemon.http.delete(f"/api/schedules/{kept['id']}")


def test_a_schedule_outlives_its_conversation(own_daemon):
    daemon = own_daemon()
    session = daemon.session()
    daemon.say(session, planned(step("schedule", when="every hour", text="stretch")))
    daemon.http.delete(f"/api/sessions/{session}")
    make_due(daemon, session)
    (notice,) = until(lambda: daemon.get("/api/notices")["notices"])
    assert notice["text"] == "Reminder: stretch" and len(own(daemon, notice["session"])) == 1


def test_a_page_with_a_condition_is_silent_until_that_holds(own_daemon, model):
    with closing(Site({"/p": ("Clinic", "No slots.")})) as site:
        daemon = own_daemon(site.config())
        session = daemon.session()
        daemon.say(session, planned(step("schedule", text="a slot is open", watch=f"{site.url}/p", when="every hour")))
        for text, verdicts in (("Still none.", ["no"]), ("Book for 9:00.", ["yes", "no"]), ("Or 9:30.", ["yes"] * 2)):
            site.pages["/p"] = ("Clinic", text)
            model.choices += verdicts
            make_due(daemon, session)
    assert ["Book for 9:00." in turn["answer"] for turn in fired(daemon, session)] == [True]


def calendar(title):
    start = f"{datetime.now(UTC) + timedelta(days=1):%Y%m%dT%H%M%SZ}"
    return f"BEGIN:VCALENDAR\nBEGIN:VEVENT\nUID:1\nDTSTART:{start}\nSUMMARY:{title}\nEND:VEVENT\nEND:VCALENDAR\n"


def test_a_briefing_reads_each_source_and_names_the_one_that_failed(own_daemon, model):
    feed = Reply(calendar("Stand-up"), headers={"Content-Type": "text/calendar"})
    pages = {"/work.ics": feed, "/weather": ("Weather in Leeds", "Sleet, 3 degrees.")}
    with closing(Site(pages)) as site, closing(Service(lambda _: {})) as hook:
        addresses = {"work": f"{site.url}/work.ics", "club": f"{site.url}/key-1234.ics"}
        elsewhere = {"addresses": {"hook": hook.url.replace("http", "json")}}
        daemon = own_daemon(site.config() | {"calendars": {"addresses": addresses}, "notices": elsewhere})
        (daemon.workspace / "home.ics").write_text(calendar("Dentist"))
        daemon.post_empty("/api/notes", title="To do", text="- [ ] descale the kettle")
        job = planned(step("web_search", query="weather Leeds"), step("agenda"), step("recall", about="To do"))
        daemon.approved(session := daemon.session(), planned(step("schedule", when="every day", text=job, task=True)))
        make_due(daemon, session)
        message = until(lambda: hook.received)[0].body["message"]
    assert all(text in model.moves()[-1] for text in ("Sleet", "Stand-up", "Dentist", "descale"))
    assert "could not read the calendar club" in message and "key-1234" not in message + model.moves()[-1]


def test_the_same_request_twice_sets_one_schedule(daemon, session):
    for _ in range(2):
        turn = daemon.say(session, planned(step("schedule", when="tomorrow at 9:00", text="ring Mum")))
    (kept,) = own(daemon, session)
    daemon.http.delete(f"/api/schedules/{kept['id']}")
    assert "That is already scheduled." in turn["answer"]
