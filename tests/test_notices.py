"""Notices on their way to a person's other addresses."""

import threading
from contextlib import closing

from tests.outside import Reply, Service, planned, step
from tests.process import until


def notifying(own_daemon, hook):
    return own_daemon({"notices": {"addresses": {"hook": hook.url.replace("http", "json") + "/secret-path"}}})


def remind(daemon, text):
    daemon.say(daemon.session(), planned(step("schedule", when="in 1 second", text=text)))


def deliveries(daemon):
    return [each["deliveries"].get("hook") for each in daemon.get("/api/notices")["notices"]]


def test_a_notice_that_was_not_yet_taken_arrives_once_after_a_kill(own_daemon):
    is_up, taken = threading.Event(), []
    with closing(Service(lambda got: taken.append(got.body) or {} if is_up.is_set() else Reply({}, 503))) as hook:
        daemon = notifying(own_daemon, hook)
        remind(daemon, "tea")
        until(lambda: hook.received and deliveries(daemon) == ["waiting"])
        daemon.stop(kill=True)
        is_up.set()
        daemon.start()
        until(lambda: deliveries(daemon) == ["sent"])
        daemon.stop(kill=True)
        remind(daemon.start(), "bins")
        until(lambda: deliveries(daemon) == ["sent", "sent"])
    assert [each["message"] for each in taken] == ["Reminder: tea", "Reminder: bins"]
    assert len(daemon.get("/api/notices?unseen=true")["notices"]) == 2
    assert "secret-path" not in (daemon.home / "daemon.log").read_text() + daemon.http.get("/api/settings").text


def test_a_notice_that_was_on_its_way_at_a_kill_is_not_repeated(own_daemon):
    release = threading.Event()
    with closing(Service(lambda _: release.wait(60) and {})) as hook:
        daemon = notifying(own_daemon, hook)
        remind(daemon, "tea")
        until(lambda: hook.received)
        daemon.stop(kill=True)
        release.set()
        remind(daemon.start(), "bins")
        until(lambda: deliveries(daemon) == ["sent", "unknown"])
    assert [each.body["message"] for each in hook.received] == ["Reminder: tea", "Reminder: bins"]


def test_a_second_snooze_takes_the_place_of_the_first(own_daemon):
    remind(daemon := own_daemon(), "tea")
    (notice,) = until(lambda: daemon.get("/api/notices")["notices"])
    for minutes in (10, 60):
        daemon.post(f"/api/notices/{notice['id']}/snooze", minutes=minutes)
    assert [each["when"] for each in daemon.get("/api/schedules")["schedules"]] == ["in 60 minutes"]
    assert daemon.get("/api/notices?unseen=true") == {"notices": []}
