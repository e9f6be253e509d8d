"""Schedules and their notices, in a real browser."""

import re

from playwright.sync_api import expect

from tests.browser import HOSTILE, fill, in_both_looks, press
from tests.outside import planned, step

pytestmark = in_both_looks


def test_a_reminder_shows_on_any_page_until_it_is_seen_and_can_be_snoozed(visit, own_daemon):
    daemon = own_daemon()
    page = visit(daemon)
    page.goto("/logs")
    for text in ("tea", "bins"):
        daemon.say(daemon.session(), planned(step("schedule", when="in 1 second", text=text)))
    expect(page).to_have_title(re.compile(r"^\(2\)"))
    page.goto("/persona")
    expect(page.locator("#sessions .tag")).to_have_text([page.words["unread"]] * 2)
    press(page, "snooze", "#banner [data-notice]:has-text('tea')")
    expect(page.locator("#banner [data-notice]")).to_have_count(1)
    page.click("#banner [data-notice] a")
    expect(page.locator(".wanted")).to_contain_text("bins")
    expect(page.locator("#banner [data-notice]")).to_have_count(0)
    assert [each["text"] for each in daemon.get("/api/schedules")["schedules"]] == ["tea"]


def test_a_task_that_needs_approval_is_marked_until_it_is_answered(visit, own_daemon):
    daemon = own_daemon()
    page, job = visit(daemon), planned(step("write", path="a", text="a"))
    daemon.approved(daemon.session(), planned(step("schedule", when="in 1 second", text=job, task=True)))
    expect(page.locator("#sessions .tag")).to_have_text(page.words["waits"])
    page.get_by_role("link", name=page.words["review"]).click()
    page.click("[data-action=approve]")
    expect(page.locator("#sessions .warn")).to_have_count(0)
    expect(page.locator("a.made")).to_be_visible()


def test_a_schedule_is_moved_paused_and_deleted(visit, own_daemon):
    daemon = own_daemon()
    daemon.approved(daemon.session(), planned(step("schedule", when="every Monday at 8:00", text=HOSTILE)))
    page = visit(daemon)
    page.goto("/schedules")
    expect(page.locator("main")).to_contain_text(HOSTILE)
    fill(page, "main", when="at 17:45")
    press(page, "move")
    expect(page.locator(".firings li")).to_contain_text(["17:45"] * 3)
    assert daemon.get("/api/schedules")["schedules"][0]["when"] == "every Monday at 17:45"
    press(page, "pause")
    expect(page.get_by_role("button", name=page.words["resume"])).to_be_visible()
    press(page, "remove")
    expect(page.locator("#schedules")).to_have_text(page.words["no_schedules"])
