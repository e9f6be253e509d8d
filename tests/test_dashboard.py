"""Conversations in the dashboard, in a real browser."""

import re
import shutil
import threading
import time

from playwright.sync_api import expect

from tests.browser import HOSTILE, in_both_looks, press, send
from tests.outside import planned, step
from tests.test_skills import put


def test_a_first_turn_shows_its_plan_result_answer_verdict_and_time(visit, daemon, model, workspace):
    (workspace / "e.csv").write_text("amount\n40\n2\n")
    page, release = visit(daemon), threading.Event()
    assert not page.evaluate("isSecureContext")
    model.plan(step("sql", query="SELECT SUM(amount) FROM 'e.csv'"))
    model.answers.append(part for part in ["It is **42**.\n```python\nimport os\n```"] if release.wait(30))
    page.fill("#workspace", str(workspace))
    send(page, "what is the total?")
    expect(page.locator(".step.ok")).to_contain_text("Added up amount in e.csv")
    page.click(".step summary")
    release.set()
    page.click(".verdict .passed")
    expect(page.locator(".verdict")).to_contain_text("It matches.")
    expect(page.locator(".step pre").first).to_be_visible()
    expect(page.locator(".timing")).to_be_hidden()
    page.click(".workings summary")
    expect(page.locator(".timing")).to_contain_text("44 tokens read")
    expect(page.locator(".answer .kn")).to_have_text("import")
    page.click(".answer .copy")
    page.press("#message", "ControlOrMeta+v")
    expect(page.locator("#message")).to_have_value("import os\n")
    expect(page.locator("#title")).to_have_text("what is the total?")
    expect(page.locator("#sessions [aria-current]")).to_have_text("what is the total?")


def test_plain_talk_streams(page, model):
    release = threading.Event()
    model.answers.append(part for part in ["Oh, **hi**", " there."] if "hi" in part or release.wait(30))
    send(page, "hello")
    expect(page.locator(".turn[data-status=running] .answer strong")).to_have_text("hi")
    release.set()
    expect(page.locator(".turn[data-status=done] .answer")).to_contain_text("hi there.")


def test_rival_candidates_are_shown_with_their_scores(page, model):
    for _ in range(2):
        model.plan(step("read", path="."), goes_on=True)
    send(page, "look around")
    page.click(".turn[data-status=done] .workings summary")
    expect(page.locator(".candidates")).to_contain_text("Within the step budget")


def test_an_approval_works_from_the_keyboard_and_updates_every_tab(page, workspace):
    (workspace / "a.txt").write_text("old\n")
    other = page.context.new_page()
    other.goto(page.url)
    send(page, planned(step("edit", path="a.txt", old="old", new="new")))
    for tab in (other, page):
        expect(tab.locator(".approval .added")).to_have_text("+new")
    page.bring_to_front()
    page.keyboard.type("y")
    expect(page.locator("#message")).to_have_value("y")
    page.keyboard.press("Escape")
    page.keyboard.press("y")
    expect(other.locator(".change .diff .removed")).to_have_text("-old")
    with page.expect_download() as download:
        page.click("a.made")
    assert download.value.path().read_text() == "new\n"
    page.click("[data-action=undo]")
    expect(other.locator(".rollback")).to_contain_text("Undone")
    assert (workspace / "a.txt").read_text() == "old\n"


def test_stop_retry_and_deny_with_feedback(page, model):
    send(page, planned(step("shell", command="sleep 600", network=True)))
    page.click("[data-action=approve]")
    expect(page.locator(".step.running")).to_be_visible()
    page.click("[data-action=stop]")
    page.click("[data-action=retry]")
    expect(page.locator(".approval")).to_contain_text("sleep 600")
    page.fill("[name=feedback]", "not so long")
    page.keyboard.press("Enter")
    expect(page.locator(".turn[data-status=done]")).to_contain_text("not so long")


def test_undo_says_first_what_it_will_keep_and_can_be_tried_again(page, workspace):
    questions = []
    page.on("dialog", lambda dialog: questions.append(dialog.message))
    page.check("#approve-all")
    send(page, planned(step("write", path="a", text="a"), step("write", path="b", text="b")))
    expect(page.locator("[data-action=undo]")).to_be_visible()
    (workspace / "b").write_text("mine")
    page.click("[data-action=undo]")
    expect(page.locator(".rollback")).to_contain_text("Partly undone")
    assert "b: it has changed since" in questions[0] and not (workspace / "a").exists()
    (workspace / "b").write_text("b\n")
    page.click("[data-action=undo]")
    expect(page.locator("[data-action=undo]")).to_have_count(0)
    assert not list(workspace.iterdir())


@in_both_looks
def test_an_approval_hides_no_line_and_a_second_tap_approves_nothing_more(page, workspace):
    send(page, planned(step("write", path="a", text="++ b"), step("shell", command="rm a", network=True)))
    expect(page.locator(".approval .added")).to_have_text("+++ b")
    place = page.locator("[data-action=approve]").bounding_box()
    page.clock.install()
    page.clock.pause_at(time.time() + 60)
    page.mouse.click(place["x"] + 9, place["y"] + 9)
    expect(page.locator(".approval")).to_contain_text("rm a")
    page.locator("[data-action=approve]").dispatch_event("click")
    page.reload()
    expect(page.locator(".approval")).to_contain_text("rm a")
    assert (workspace / "a").exists()


@in_both_looks
def test_a_retried_dry_run_stays_dry(page, workspace):
    page.check("#approve-all")
    send(page, "/plan " + planned(step("write", path="a", text="a")))
    page.dblclick("[data-action=retry]")
    expect(page.locator(".turn[data-status=done][data-dry-run]")).to_have_count(2)
    page.reload()
    expect(page.locator(".turn")).to_have_count(2)
    assert not list(workspace.iterdir())


def test_a_result_is_shown_as_a_chart_or_a_table_and_can_be_downloaded(page, workspace):
    (workspace / "a.csv").write_text("who,n\n<b>Al,1\nBo,7\n")
    send(page, planned(step("sql", query="SELECT * FROM 'a.csv'", chart="bar")))
    expect(page.locator("img.chart")).to_have_js_property("naturalWidth", 880)
    send(page, planned(step("sql", query="SELECT * FROM 'a.csv'")))
    expect(page.locator(".answer td").first).to_have_text("<b>Al")
    with page.expect_download() as download:
        page.get_by_text("Download result.csv").last.click()
    assert download.value.path().read_text("utf-8-sig") == "who,n\n<b>Al,1\nBo,7\n"


def test_markup_from_anywhere_stays_text(page, daemon, model, session, workspace):
    name = HOSTILE.replace("/", "")
    folder = put(daemon.home / "skills", "bad", f"---\nname: '{HOSTILE}'\ndescription: '{HOSTILE}'\n---\n{HOSTILE}")
    model.plan(step("write", path=name, text=HOSTILE), step("read", path=name))
    model.answers.append(f"{HOSTILE} ![x](http://outside.test/x.png) [y](javascript:alert(3))\n\n|a|\n|-:|\n|b|")
    daemon.say(session, HOSTILE, approve_all=True)
    send(page, "/skills reload")
    expect(page.locator(".command")).to_have_count(1)
    send(page, "/skills list")
    expect(page.locator(".command").last).to_contain_text(HOSTILE)
    for path in (None, f"/c/{session}", "/skills"):
        path and page.goto(path)
        expect(page.locator("main")).to_contain_text(HOSTILE)
        assert page.locator("body script, main img, #sessions img, a[href^=javascript]").count() == 0
    page.get_by_role("button", name="Disable").click()
    page.get_by_role("button", name="Enable").click()
    expect(page.locator("main .tag.passed")).to_have_text("Enabled")
    shutil.rmtree(folder)


def test_the_composer_completes_keeps_a_draft_and_respects_ime(visit, daemon, model, workspace):
    put(workspace / ".agents/skills", "haiku")
    page = visit(daemon, expected="404")
    page.goto(f"/c/{daemon.session(workspace)}")
    for typed, completed in (("/sta", "/status "), ("try $ha", "try $haiku ")):
        page.fill("#message", typed)
        expect(page.get_by_role("option")).to_have_count(1)
        page.keyboard.press("Tab")
        expect(page.locator("#message")).to_have_value(completed)
    page.dispatch_event("#message", "keydown", {"key": "Enter", "isComposing": True})
    page.reload()
    expect(page.locator("#message")).to_have_value("try $haiku ")
    send(page, "/halp")
    expect(page.get_by_role("alert")).to_contain_text("Did you mean /help?")
    assert model.received == []


def test_a_dropped_connection_resumes_with_nothing_lost_or_doubled(visit, own_daemon):
    daemon = own_daemon()
    page, session = visit(daemon, expected="WebSocket|ERR_CONNECTION"), daemon.session()
    page.goto(f"/c/{session}")
    send(page, "one")
    expect(page.locator(".turn[data-status=done]")).to_have_count(1)
    daemon.stop(kill=True)
    expect(page.locator("#connection")).to_be_visible()
    send(page, "three")
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    daemon.start().say(session, "two")
    page.press("#message", "Enter")
    expect(page.locator(".turn[data-status=done] .request")).to_have_text(["one", "two", "three"])


def test_sessions_page_rename_search_export_and_delete(page, daemon, session):
    for number in range(10):
        daemon.say(session, f"pelican {number}")
    page.reload()
    page.click(".older")
    expect(page.locator(".request")).to_have_text([f"pelican {number}" for number in range(10)])
    page.get_by_label("Conversation actions").click()
    page.fill("[name=title]", "Seabirds")
    page.keyboard.press("Enter")
    expect(page.locator("#title")).to_have_text("Seabirds")
    page.fill("#search", "pelican 7")
    expect(page.locator("#sessions a")).to_have_text(["Seabirds"])
    page.get_by_label("Conversation actions").click()
    with page.expect_download() as download:
        page.get_by_text("Export as Markdown").click()
    assert download.value.path().read_text().startswith("# Seabirds")
    page.get_by_role("button", name="Delete conversation").click()
    expect(page.locator("#welcome")).to_be_visible()
    assert daemon.http.get(f"/api/sessions/{session}").status_code == 404


@in_both_looks
def test_an_empty_conversation_suggests_and_is_listed_before_its_turn_ends(visit, daemon, model):
    page, release = visit(daemon), threading.Event()
    model.answers.append(part for part in ["Done."] if release.wait(30))
    page.locator("[data-action=suggest]").last.click()
    expect(page.locator("#message")).to_have_value(page.words["suggestion_4"] + " ")
    page.press("#message", "Enter")
    expect(page.locator("#sessions [aria-current]")).to_have_text(page.words["suggestion_4"])
    expect(page.locator(".turn[data-status=running]")).to_be_visible()
    release.set()


@in_both_looks
def test_the_text_so_far_outlasts_a_reload_a_second_tab_another_message_and_a_stop(page, model):
    release = threading.Event()
    model.answers.append(part for part in ["Once upon a time", " never"] if "Once" in part or release.wait(60))
    send(page, "a story")
    expect(page.locator(".answer")).to_have_text("Once upon a time")
    page.reload()
    other = page.context.new_page()
    other.goto(page.url)
    send(page, "and another")
    for tab in (page, other):
        expect(tab.locator(".turn")).to_have_count(2)
        expect(tab.locator(".answer").first).to_have_text("Once upon a time")
    page.locator("[data-action=stop]").first.click()
    expect(page.locator(".turn[data-status=cancelled] .answer")).to_contain_text("Once upon a time")
    release.set()


@in_both_looks
def test_a_message_stays_in_sight_while_the_socket_is_silent(page, session):
    sockets = []
    page.route_web_socket(
        re.compile("stream"), lambda s: sockets.append(s) or (len(sockets) > 1 and s.connect_to_server())
    )
    page.clock.install()
    page.reload()
    send(page, "anyone there?")
    expect(page.locator(".turn")).to_have_text("anyone there?" + page.words["sent"])
    page.clock.run_for(9000)
    expect(page.locator(".turn[data-status=done] .request")).to_have_text(["anyone there?"])


@in_both_looks
def test_a_path_is_no_command_and_an_export_tells_of_undoing_and_refusal(page, daemon, session):
    send(page, "/tmp is full, why?")
    expect(page.locator(".turn[data-status=done] .request")).to_have_text("/tmp is full, why?")
    daemon.undo(daemon.approved(session, planned(step("write", path="a", text="a"))))
    daemon.decide(daemon.say(session, planned(step("write", path="b", text="b"))), "deny", feedback="not b")
    page.get_by_label(page.words["actions"]).click()
    with page.expect_download() as download:
        page.get_by_text(page.words["export_markdown"]).click()
    assert re.search(r"(?is)undone.*(denied|refused).*not b", download.value.path().read_text())


@in_both_looks
def test_the_list_goes_past_a_hundred_and_a_search_goes_to_the_hit(visit, own_daemon):
    daemon = own_daemon()
    session = daemon.session()
    for text in ("hello", "Die Überweisung an den Verein fehlt", *"abcdefghij"):
        daemon.say(session, text)
    for number in range(110):
        daemon.post("/api/sessions", title=f"talk {number}")
    page = visit(daemon)
    page.set_viewport_size({"width": 700, "height": 340})
    page.click("#menu")
    assert page.locator("#sessions").bounding_box()["height"] > 80
    press(page, "show_more")
    expect(page.locator("#sessions a")).to_have_count(111)
    page.fill("#search", "verein überweisung")
    expect(page.locator("#sessions a")).to_have_count(1)
    page.click("#sessions a")
    expect(page.locator(".wanted .request")).to_have_text("Die Überweisung an den Verein fehlt")
    expect(page.locator(".wanted")).to_be_in_viewport()


@in_both_looks
def test_a_tap_beside_the_menu_only_closes_it(page, workspace):
    page.set_viewport_size({"width": 360, "height": 700})
    page.fill("#message", "do not send this")
    place = page.locator("#composer .primary").bounding_box()
    page.click("#menu")
    page.mouse.click(place["x"] + place["width"] - 5, place["y"] + 12)
    expect(page.locator("#menu")).to_have_attribute("aria-expanded", "false")
    page.reload()
    expect(page.locator("#message")).to_have_value("do not send this")
    expect(page.locator(".turn")).to_have_count(0)


def test_neither_a_y_within_a_word_nor_approve_beside_an_objection_approves(page, workspace):
    send(page, planned(step("write", path="a", text="a")))
    expect(page.locator(".step summary").first).to_have_text("Write a")
    page.locator(".approval").focus()
    page.keyboard.type("actually")
    page.fill("[name=feedback]", "call it b")
    page.click("[data-action=approve]")
    expect(page.locator("#toast")).to_have_text(page.words["has_feedback"])
    page.reload()
    expect(page.locator(".approval")).to_be_visible()


def test_an_upload_settles_the_workspace(visit, daemon, workspace):
    page = visit(daemon)
    page.fill("#workspace", str(workspace))
    page.set_input_files("#picker", {"name": "a.txt", "mimeType": "text/plain", "buffer": b"a"})
    expect(page.locator("header")).to_contain_text(str(workspace))
    expect(page.locator("#workspace")).to_have_count(0)
