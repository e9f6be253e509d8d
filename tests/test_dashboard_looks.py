"""Every page at both widths, in both themes and in both languages."""

import re
from contextlib import closing

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from daat_locus.server.pages import WEBUI, catalogue
from tests.bot_api import BotApi
from tests.browser import NARROW, WIDE, in_both_looks
from tests.outside import planned, step
from tests.process import until
from tests.test_skills import put

PAGES = "/ /files /notices /schedules /notes /skills /models /persona /telegram /tokens /settings /logs /status".split()
PAGES += ["/files?path=e.csv", "/files?q=amount", "/notes?title=Shed", "/skills?edit=demo", "/login", "/nowhere"]


def lived_in(daemon, bot, model):
    """Gives every page something to show, and returns the conversation's pages."""
    (daemon.workspace / "e.csv").write_text("who,amount\nAl,40\nBo,2\n")
    put(daemon.home / "skills", "demo")
    daemon.post_empty("/api/notes", title="Shed", text="- rake")
    bot.write(11, "hello")
    for when in ("in 1 second", "every Monday at 8:00"):
        daemon.say(daemon.session(), planned(step("schedule", when=when, text="tea")))
    session = daemon.session()
    model.answers.append("[A link](http://a.test), `code` and\n\n```python\nimport os  # why\nprint('a', 1)\n```")
    daemon.say(session, planned(step("sql", query="SELECT * FROM 'e.csv'")))
    daemon.say(session, planned(step("read", path="missing")))
    made = daemon.approved(session, planned(step("edit", path="e.csv", old="Al", new="Alba")))
    daemon.say(session, planned(step("write", path="a-long-name" * 9, text="x" * 300)))
    until(lambda: daemon.get("/api/notices")["notices"])
    return [f"/c/{session}", f"/c/{session}/turns/{made['id']}/files"]


@pytest.mark.parametrize("look", [(WIDE, "light", "en-US"), (WIDE, "light", "zh-CN")], ids=["en", "zh"])
def test_every_page_fits_and_has_no_serious_accessibility_fault(visit, own_daemon, model):
    faults, axe = [], Axe()
    with closing(BotApi()) as bot:
        daemon = own_daemon(bot.config())
        paths, page = [*lived_in(daemon, bot, model), *PAGES], visit(daemon, expected="404")
        for path in paths:
            page.goto(path)
            page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
            for size, theme in ((size, theme) for size in (WIDE, NARROW) for theme in ("light", "dark")):
                page.set_viewport_size(size)
                page.emulate_media(color_scheme=theme, reduced_motion="reduce")
                found = axe.run(page, options={"resultTypes": ["violations"]}).response["violations"]
                serious = [each for each in found if each["impact"] in ("serious", "critical")]
                faults += [(path, size, theme, each["id"], each["nodes"][0]["target"]) for each in serious]
                spills = "[...document.querySelectorAll('html, .scroll')].some(e => e.scrollWidth > innerWidth)"
                faults += [(path, size, "it scrolls sideways")] * page.evaluate(spills)
    assert faults == []


@in_both_looks
def test_the_chosen_theme_is_kept(page):
    background = "getComputedStyle(document.body).backgroundColor"
    before = page.evaluate(background)
    page.locator("#theme").dispatch_event("click")
    page.reload()
    assert page.evaluate(background) != before


@pytest.mark.parametrize("look", [(NARROW, "light", "zh-CN")], ids=["zh"])
def test_fixed_replies_and_steps_are_shown_in_chinese(page, daemon, session):
    turn = daemon.approved(session, planned(step("write", path="a.txt", text="Created")))
    for part in (".step summary", ".answer p:last-child"):
        expect(page.locator(part).first).to_have_text(
            re.compile("^[^A-Za-z]*[\u4e00-\u9fff][^A-Za-z]*a.txt[^A-Za-z]*$")
        )
    assert "Created" in turn["answer"]


def test_the_catalogues_agree_and_cover_the_templates():
    used = {
        key
        for path in (WEBUI / "templates").iterdir()
        for key in re.findall(r"""\bt\(["'](\w+)["'][,)]""", path.read_text())
    }
    assert used <= catalogue("en-US").keys() == catalogue("zh-CN").keys()
