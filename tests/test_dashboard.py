"""The dashboard in a real browser. Every test also fails on a console error or an outside request."""

import re
import shutil
import threading
import time
from contextlib import closing

import pytest
from playwright.sync_api import expect

from daat_locus.server.pages import WEBUI, catalogue
from tests.bot_api import BotApi
from tests.browser import HOST, chromium, log_in, new_context, send
from tests.conftest import needs
from tests.outside import planned, step
from tests.test_skills import put

HOSTILE = "<img src=x onerror=alert(1)><script>alert(2)</script>"
PAGES = ("/", "/skills", "/models", "/persona", "/tokens", "/settings", "/logs", "/status")
PAGES += ("/schedules", "/notes", "/telegram")
expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    with chromium(needs("chromium")) as browser:
        yield browser


@pytest.fixture
def visit(browser, own_daemon):  # so that pages close before their daemons stop
    faults, contexts = [], []

    def visit(daemon, expected="(?!)", **options):
        context = new_context(browser, daemon, **options)
        contexts.append(context)
        context.on("console", lambda m: m.type == "error" and not re.search(expected, m.text) and faults.append(m.text))
        context.on("weberror", lambda error: faults.append(str(error.error)))
        context.on("request", lambda request: f"//{HOST}:" not in request.url and faults.append(request.url))
        context.on(
            "dialog", lambda dialog: dialog.accept() if dialog.type == "confirm" else faults.append(dialog.message)
        )
        return log_in(context.new_page(), daemon)

    yield visit
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def page(visit, daemon, session):
    page = visit(daemon)
    page.goto(f"/c/{session}")
    return page


def test_a_first_turn_shows_its_plan_result_answer_verdict_and_time(visit, daemon, model, workspace):
    (workspace / "e.csv").write_text("amount\n40\n2\n")
    page, release = visit(daemon), threading.Event()
    assert not page.evaluate("isSecureContext")
    model.plan(step("sql", query="SELECT SUM(amount) FROM 'e.csv'"))
    model.answers.append(part for part in ["It is **42**.\n```python\nimport os\n```"] if release.wait(30))
    page.fill("#workspace", str(workspace))
    send(page, "what is the total?")
    expect(page.locator(".step.ok")).to_contain_text("sql")
    page.click(".step summary")
    release.set()
    page.click(".verdict .passed")
    expect(page.locator(".verdict")).to_contain_text("It matches.")
    expect(page.locator(".step pre")).to_be_visible()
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
    page.click(".turn[data-status=done] .candidates summary")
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
        page.click("[data-download]")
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


def test_a_retried_dry_run_stays_dry(page, workspace):
    page.check("#approve-all")
    send(page, "/plan " + planned(step("write", path="a", text="a")))
    page.click("[data-action=retry]")
    expect(page.locator(".turn[data-status=done][data-dry-run]")).to_have_count(2)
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


def test_files_attach_by_picker_drop_and_paste(page, workspace):
    page.set_input_files("#picker", {"name": "picked.txt", "mimeType": "text/plain", "buffer": b"p"})
    expect(page.locator("#message")).to_have_value("picked.txt ")
    for kind, event, field in (("drop", "DragEvent", "dataTransfer"), ("paste", "ClipboardEvent", "clipboardData")):
        page.evaluate(
            f"""() => {{ const data = new DataTransfer(); data.items.add(new File(["x"], "{kind}.txt"));
            document.dispatchEvent(new {event}("{kind}", {{ {field}: data, cancelable: true }})) }}"""
        )
        expect(page.locator("#message")).to_have_value(re.compile(f"{kind}.txt $"))
    assert sorted(path.name for path in workspace.iterdir()) == ["drop.txt", "paste.txt", "picked.txt"]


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
    expect(page.locator(".tag.passed")).to_have_text("Enabled")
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


def test_the_pages_for_tokens_persona_models_status_and_settings(visit, own_daemon):
    daemon = own_daemon(HF_ENDPOINT=own_daemon().url)  # a "hub" that refuses everything
    daemon.say(daemon.session(), "hi")
    page = visit(daemon)
    page.goto("/tokens")
    page.fill("[name=name]", "phone")
    page.keyboard.press("Enter")
    expect(page.locator("#shown code")).to_contain_text("dl_")
    page.reload()
    page.get_by_role("button", name="Revoke").first.click()
    expect(page.get_by_role("button", name="Revoke")).to_have_count(1)
    page.goto("/persona")
    page.fill("[name=text]", "Be kind.")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_have_text("Saved.")
    assert (daemon.home / "persona.md").read_text() == "Be kind."
    page.goto("/models")
    page.fill("[name=spec]", "a/b")
    page.keyboard.press("Enter")
    expect(page.locator("main")).to_contain_text("Could not download a/b")
    page.goto("/logs")
    expect(page.locator(".log")).to_contain_text("Listening at")
    page.goto("/status")
    expect(page.locator(".plot rect")).to_have_count(2)
    page.goto("/settings")
    page.fill("#locale", "zh-CN")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("Saved.")
    page.reload()
    expect(page.locator("html[lang=zh-CN] h1")).to_have_text("设置")
    page.get_by_label("退出登录").click()
    expect(page.locator("[name=token]")).to_be_visible()


def test_the_pages_for_schedules_notes_and_telegram(visit, own_daemon):
    with closing(BotApi()) as bot:
        daemon = own_daemon(bot.config())
        daemon.say(daemon.session(), planned(step("schedule", when="daily", text=HOSTILE)), approve_all=True)
        bot.write(11, "hello")
        bot.wait_for(11, "pairing code")
        page = visit(daemon)
        page.goto("/telegram")
        expect(page.locator("main")).to_contain_text("<b>User 11")
        page.get_by_role("button", name="Approve").click()
        expect(page.get_by_role("button", name="Revoke")).to_be_visible()
    page.goto("/schedules")
    expect(page.locator("main")).to_contain_text(HOSTILE)
    page.get_by_role("button", name="Pause").click()
    expect(page.get_by_role("button", name="Resume")).to_be_visible()
    page.locator("button.danger").click()
    expect(page.locator("button.danger")).to_have_count(0)
    page.goto("/notes")
    page.fill("[name=title]", "Shed")
    page.fill("[name=text]", HOSTILE)
    page.get_by_role("button", name="Create").click()
    page.get_by_role("link", name="Shed").click()
    expect(page.locator("textarea")).to_have_value(HOSTILE + "\n")
    page.fill("textarea", "rake")
    page.get_by_role("button", name="Save").click()
    page.wait_for_url("**/notes")
    assert (daemon.home / "notes" / "Shed.md").read_text() == "rake"


def test_every_page_fits_a_phone_names_its_controls_and_has_two_themes(visit, daemon, session):
    daemon.say(session, planned(step("write", path="a-long-name" * 9, text="x" * 300)))
    page = visit(daemon, viewport={"width": 360, "height": 700})
    for path in (*PAGES, f"/c/{session}"):
        page.goto(path)
        assert page.evaluate("[...document.querySelectorAll('html, .scroll')].every(e => e.scrollWidth <= 360)"), path
        unnamed = re.findall(
            r"- (?:button|textbox|searchbox|combobox|checkbox|link)(?::.*)?$",
            page.locator("body").aria_snapshot(),
            re.M,
        )
        assert unnamed == [], path
    background = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(background)
    page.get_by_label("Menu").press("Enter")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.reload()
    assert page.evaluate(background) != light


def test_the_catalogues_agree_and_cover_the_templates():
    used = {
        key
        for path in (WEBUI / "templates").iterdir()
        for key in re.findall(r"""\bt\(["'](\w+)["'][,)]""", path.read_text())
    }
    assert used <= catalogue("en-US").keys() == catalogue("zh-CN").keys()
