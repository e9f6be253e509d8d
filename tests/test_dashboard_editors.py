"""Notes, the persona and skills, edited in a real browser."""

import shutil

import pytest
from playwright.sync_api import expect

from tests.browser import HOSTILE, fill, in_both_looks, press

pytestmark = in_both_looks


def test_a_note_is_made_edited_and_deleted(page, daemon):
    page.goto("/notes")
    fill(page, "main", title="Shed", text=HOSTILE)
    press(page, "create")
    page.get_by_role("link", name="Shed", exact=True).click()
    expect(page.locator("textarea")).to_have_value(HOSTILE + "\n")
    page.fill("textarea", "rake")
    press(page, "save")
    page.wait_for_url("**/notes")
    assert (daemon.home / "notes/Shed.md").read_text() == "rake"
    page.get_by_role("link", name="Shed", exact=True).click()
    press(page, "remove")
    page.wait_for_url("**/notes")
    assert not (daemon.home / "notes/Shed.md").exists()


@pytest.mark.parametrize(("path", "source"), [("/notes?title=Loft", "/api/notes/Loft"), ("/persona", "/api/persona")])
def test_a_draft_is_kept_and_never_overwrites_another_edit_unasked(visit, daemon, path, source):
    daemon.http.put(source, json={"text": "first"}).raise_for_status()
    page = visit(daemon, expected="409")
    page.goto(path)
    page.fill("textarea", "mine")
    page.goto("/status")
    daemon.http.put(source, json={"text": "theirs"})
    page.go_back()
    expect(page.locator("textarea")).to_have_value("mine")
    press(page, "save")
    expect(page.locator(".conflict pre")).to_have_text("theirs")
    assert daemon.get(source)["text"] == "theirs"
    with page.expect_response(f"**{source}"):
        press(page, "keep_mine")
    assert daemon.get(source)["text"] == "mine"
    daemon.http.put(source, json={"text": ""})


def test_logging_out_drops_the_drafts(page):
    page.fill("#message", "a secret")
    page.goto("/persona")
    page.fill("textarea", "another")
    page.evaluate("document.getElementById('logout').requestSubmit()")
    expect(page.locator("[name=token]")).to_be_visible()
    assert page.evaluate("localStorage.length") == 0


def test_a_skill_of_any_name_is_added_edited_and_used(page, daemon, model, session):
    name = "周报 v1.2"
    page.goto("/skills")
    fill(page, "main", name=name, description="Sums up.", text="Be brief.")
    press(page, "create")
    page.locator("section", has_text=name).get_by_role("link").click()
    page.fill("textarea", page.input_value("textarea").replace("brief", "thorough"))
    press(page, "save")
    page.wait_for_url("**/skills")
    daemon.say(session, f"use ${name}.")
    shutil.rmtree(daemon.home / "skills")
    daemon.command(session, "/skills reload")
    assert "Be thorough." in model.moves()[0]


def test_a_draft_outlasts_a_save_in_another_tab(page, daemon):
    other = page.context.new_page()
    for tab in (page, other):
        tab.goto("/persona")
    page.fill("textarea", "unsaved")
    other.fill("textarea", "saved")
    with other.expect_response("**/api/persona"):
        other.click(".editor .primary")
    page.reload()
    expect(page.locator("textarea")).to_have_value("unsaved")
    daemon.http.put("/api/persona", json={"text": ""})
