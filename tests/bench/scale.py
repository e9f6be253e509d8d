"""Times start-up, rest and long histories, without a model: `python -m tests.bench.scale`."""

import asyncio
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager

import psutil

from daat_locus.core import events as e
from daat_locus.store.log import Log
from tests import browser
from tests.bench.engine import report
from tests.outside import ScriptedModel
from tests.process import DaemonProcess

EVENTS_PER_TURN = 5


def median_ms(work, runs=7):
    def once():
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    return 1000 * statistics.median(once() for _ in range(runs))


@contextmanager
def scripted(start=True, **config):
    with tempfile.TemporaryDirectory() as folder, closing(ScriptedModel()) as model:
        daemon = DaemonProcess(folder, model.config() | config)
        try:
            yield daemon.start() if start else daemon
        finally:
            daemon.stop()


def fill(daemon, sessions, events_each):
    def turn(name):
        text = {"turn": name, "text": f"Question {name}"}
        middle = [e.TurnStarted(turn=name), e.IntentChosen(turn=name, intent="chat"), e.TurnStarted(turn=name)]
        return [e.TurnQueued(**text), *middle, e.TurnEnded(turn=name, status="done", answer="An **answer**.")]

    async def write():
        with closing(Log(daemon.home / "conversations.db")) as store:
            for _ in range(sessions):
                session = await store.create_session("Old", daemon.workspace)
                await store.append(
                    session.id, *(x for n in range(events_each // EVENTS_PER_TURN) for x in turn(f"{session.id}{n}"))
                )
            return session.id

    return asyncio.run(write())


def stored_events(sessions, events_each):
    with scripted(start=False) as daemon:
        fill(daemon, sessions, events_each)
        with closing(sqlite3.connect(daemon.home / "conversations.db")) as database:
            count = database.execute("SELECT count(*) FROM events").fetchone()[0]
        figures = {"start ms": median_ms(daemon.start, 1)}
        figures["list ms"] = median_ms(lambda: daemon.get("/api/sessions"), 21)
        figures["new turn ms"] = median_ms(lambda: daemon.say(daemon.session(), "hi"), 21)
        report(f"{count:,} stored events", figures)


def opening_a_conversation():
    with scripted(start=False) as daemon:
        sessions = {size: fill(daemon, 1, size) for size in (50, 5000)}
        with browser.chromium(shutil.which("chromium")) as chromium:
            page = browser.log_in(browser.new_context(chromium, daemon.start()).new_page(), daemon)
            times = {size: median_ms(lambda s=session: page.goto(f"/c/{s}")) for size, session in sessions.items()}
        report("dashboard", {f"{size} events ms": ms for size, ms in times.items()})


def resting():
    with scripted() as daemon:
        figures = {"python -c pass ms": median_ms(lambda: subprocess.run([sys.executable, "-c", "pass"]))}
        figures |= {
            f"{line} ms": median_ms(lambda line=line: daemon.cli(*line.split())) for line in ("--help", "daemon status")
        }
        figures["send ms"] = median_ms(lambda: daemon.cli("send", "hi", cwd=daemon.workspace))
        process = psutil.Process(daemon.process.pid)
        figures |= {"idle CPU %": process.cpu_percent(5), "idle MB": process.memory_info().rss / 2**20}
        report("command line and idle daemon", figures | {"SIGTERM ms": median_ms(daemon.stop, 1)})


if __name__ == "__main__":
    resting()
    opening_a_conversation()
    stored_events(100, 10)
    stored_events(1000, 1000)
