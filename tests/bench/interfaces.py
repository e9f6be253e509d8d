"""The five ways to reach the daemon. Each sends a message or a command, and returns the reply as a person gets it."""

import json
import shutil
import time
from contextlib import contextmanager

from websockets.sync.client import connect

from tests import browser
from tests.process import until

REPLIES = ".turn:is([data-status=done], [data-status=failed]) .answer, .command"


@contextmanager
def rest(daemon):
    session = daemon.session()
    yield (
        lambda text: (
            daemon.post("/api/commands", text=text, session=session)["text"]
            if text.startswith("/")
            else daemon.say(session, text)["answer"]
        )
    )


@contextmanager
def websocket(daemon):
    def send(text):
        socket.send(json.dumps({"type": "turn", "text": text}))
        return next(event for event in map(json.loads, socket) if event["type"] == "turn_ended")["answer"]

    stream = f"ws://127.0.0.1:{daemon.port}/api/sessions/{daemon.session()}/stream"
    with connect(stream, additional_headers=daemon.headers, proxy=None) as socket:
        yield send


@contextmanager
def cli(daemon):
    session = daemon.session()
    yield lambda text: daemon.cli("send", text, "--session", session, check=True).stdout


@contextmanager
def dashboard(daemon):
    def send(text):
        shown = page.locator(REPLIES).count()
        browser.send(page, text)
        page.wait_for_function(f"() => document.querySelectorAll('{REPLIES}').length > {shown}")
        return page.locator(REPLIES).last.text_content()

    with browser.chromium(shutil.which("chromium")) as chromium:
        page = browser.log_in(browser.new_context(chromium, daemon).new_page(), daemon)
        page.goto(f"/c/{daemon.session()}")
        send.open_page = page.goto
        yield send


@contextmanager
def telegram(daemon, bot):
    def send(text):
        # What is left of the last reply, a file or a further part, must not pass for this one.
        while time.monotonic() - bot.calls[-1][1] < 0.05:
            time.sleep(0.01)
        bot.messages.clear()
        send.started = time.perf_counter()
        bot.write(1, text)
        while not bot.messages:
            assert time.perf_counter() - send.started < 60, "no reply came"
            time.sleep(0.002)
        return bot.sent(1)[0]["text"]

    bot.write(1, "hi")
    daemon.post("/api/telegram/people", code=until(lambda: daemon.get("/api/telegram/people")["people"])[0]["code"])
    yield send
