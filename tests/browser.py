"""Chromium, on a host name that maps to loopback and so is not a secure context."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

HOST = "agent.test"
FLAGS = [
    f"--host-resolver-rules=MAP {HOST} 127.0.0.1, MAP * ~NOTFOUND",
    *("--no-proxy-server", "--disable-quic", "--disable-background-networking", "--disable-component-update"),
]


@contextmanager
def chromium(path):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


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
