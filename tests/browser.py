"""Chromium, on a host name that maps to loopback and so is not a secure context."""

from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

HOST = "agent.test"
FLAGS = [
    f"--host-resolver-rules=MAP {HOST} 127.0.0.1, MAP * ~NOTFOUND",
    *("--no-proxy-server", "--disable-quic", "--disable-background-networking", "--disable-component-update"),
]
HOSTILE = "<img src=x onerror=alert(1)><script>alert(2)</script>"
WIDE, NARROW = {"width": 1280, "height": 800}, {"width": 360, "height": 700}
LOOKS = [(WIDE, "light", "en-US"), (NARROW, "dark", "zh-CN")]
in_both_looks = pytest.mark.parametrize("look", LOOKS, ids=["wide-light-en", "narrow-dark-zh"])


@contextmanager
def chromium(path, *flags):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=[*FLAGS, *flags])


def log_in(page, daemon):
    page.goto("/")
    page.fill("[name=token]", daemon.token)
    page.keyboard.press("Enter")
    page.wait_for_selector("#message")
    return page


def new_context(browser, daemon, **options):
    return browser.new_context(base_url=f"http://{HOST}:{daemon.port}", **options)


def send(page, text):
    page.fill("#message", text)
    page.press("#message", "Enter")


def press(page, key, within="body"):
    """The first button that has this key's words, in the page's language."""
    page.locator(within).get_by_role("button", name=page.words[key], exact=True).first.click()


def fill(page, within, **fields):
    for name, value in fields.items():
        page.locator(f"{within} [name={name}]").first.fill(str(value))
