"""Pages of the dashboard. A test that uses one also fails on a console error or an outside request."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from daat_locus.server.pages import catalogue
from tests.browser import HOST, LOOKS, chromium, log_in, new_context

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    with chromium(shutil.which("chromium") or pytest.skip("chromium is not installed")) as browser:
        yield browser


@pytest.fixture
def look():
    """The window's size, the theme and the language."""
    return LOOKS[0]


@pytest.fixture
def visit(browser, look, own_daemon):  # so that pages close before their daemons stop
    (viewport, theme, locale), faults, contexts, translated = look, [], [], []

    def visit(daemon, expected="(?!)", logs_in=True, **options):
        if locale != "en-US" and daemon not in translated:
            daemon.set("locale", locale)
            translated.append(daemon)
        context = new_context(browser, daemon, viewport=viewport, color_scheme=theme, **options)
        contexts.append(context)
        context.on("console", lambda m: m.type == "error" and not re.search(expected, m.text) and faults.append(m.text))
        context.on("weberror", lambda error: faults.append(str(error.error)))
        context.on("request", lambda request: f"//{HOST}:" not in request.url and faults.append(request.url))
        context.on(
            "dialog", lambda dialog: dialog.accept() if dialog.type == "confirm" else faults.append(dialog.message)
        )
        page = context.new_page()
        page.words = catalogue(locale)
        return log_in(page, daemon) if logs_in else page

    yield visit
    for context in contexts:
        context.close()
    for daemon in translated:
        daemon.http.patch("/api/settings", json={"key": "locale", "value": ""})
    assert faults == []


@pytest.fixture
def page(visit, daemon, session):
    page = visit(daemon)
    page.goto(f"/c/{session}")
    return page
