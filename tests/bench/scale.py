"""Times what needs no model at the usual size and at larger ones: `python -m tests.bench.scale`."""

import asyncio
import json
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager

import psutil
from websockets.sync.client import connect

from daat_locus.core import events as e
from daat_locus.store.log import Log
from tests import browser
from tests.bench.engine import report
from tests.bot_api import BotApi
from tests.outside import ScriptedModel, planned, step
from tests.process import DaemonProcess, until
from tests.test_skills import put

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


def tools(times):
    with scripted() as daemon:
        many, big = daemon.workspace / "many", daemon.workspace / "big"
        for number in range(5000 * times):
            (many / f"d{number // 100}").mkdir(parents=True, exist_ok=True)
            (many / f"d{number // 100}" / f"f{number}.txt").write_text(f"note {number}\n")
        big.mkdir()
        lines = (
            f"12:00:00 {'ERROR' if n % 50 else 'INFO '} worker finished job {n:014}\n" for n in range(200_000 * times)
        )
        (big / "a.log").write_text("".join(lines))
        (big / "a.csv").write_text(
            "region,amount\n" + "".join(f"r{n % 9},{n % 9973}.5\n" for n in range(100_000 * times))
        )
        jobs = {
            "chat among the files": (many, []),
            "list": (many, [step("list_files", files="*.txt")]),
            "search the files": (many, [step("search_text", text="note 4999", files=".")]),
            "write one file": (many, [step("append_file", path="x.txt", text="x")]),
            "shell with a checkpoint": (many, [step("shell", command="date >> y.txt", network=False)]),
            "count in the log": (big, [step("search_text", text="INFO", files="a.log")]),
            "read from the log": (big, [step("read_file", path="a.log")]),
            "SQL": (big, [step("query_table", path="a.csv", sql="SELECT region, SUM(amount) FROM t GROUP BY region")]),
        }

        def run(folder, steps):
            assert daemon.say(daemon.session(folder), planned(*steps), approve_all=True)["status"] == "done"

        figures = {f"{name} ms": median_ms(lambda job=job: run(*job), 3) for name, job in jobs.items()}
        report(f"{5000 * times:,} files, a {10 * times} MB log, {100_000 * times:,} rows", figures)


def assistant(times):
    """One turn through each interface, among many skills and notes."""
    with closing(BotApi()) as bot, scripted(start=False, **bot.config()) as daemon:
        for number in range(30 * times):
            put(daemon.home / "skills", f"s{number}", f"---\ndescription: Handles topic {number}.\n---\nBody")
        (daemon.home / "notes").mkdir()
        for number in range(500 * times):
            lines = (f"- shelf {number} holds item {line}\n" for line in range(10))
            (daemon.home / "notes" / f"n{number}.md").write_text("".join(lines))
        daemon.start()
        bot.write(1, "hi")
        daemon.post("/api/telegram/people", code=until(lambda: daemon.get("/api/telegram/people")["people"])[0]["code"])
        text, session = "What is on shelf 77?", daemon.session()
        stream = f"ws://127.0.0.1:{daemon.port}/api/sessions/{session}/stream"

        def by_socket():
            socket.send(json.dumps({"type": "turn", "text": text}))
            next(event for event in map(json.loads, socket) if event["type"] == "turn_ended")

        def by_telegram():
            bot.messages.clear()
            bot.write(1, text)
            bot.wait_for(1, "Finished.")

        def by_dashboard():
            before = page.get_by_text("Finished.").count()
            browser.send(page, text)
            page.wait_for_function(f"() => document.body.innerText.split('Finished.').length > {before + 1}")

        with connect(stream, additional_headers=daemon.headers, proxy=None) as socket:
            figures = {"WebSocket ms": median_ms(by_socket)}
        jobs = {
            "REST": lambda: daemon.say(daemon.session(), text),
            "send": lambda: daemon.cli("send", text, cwd=daemon.workspace),
            "Telegram": by_telegram,
            "search the notes": lambda: daemon.get("/api/notes?q=shelf+77"),
            "/skills": lambda: daemon.post("/api/commands", text="/skills"),
        }
        figures |= {f"{name} ms": median_ms(job) for name, job in jobs.items()}
        with browser.chromium(shutil.which("chromium")) as chromium:
            page = browser.log_in(browser.new_context(chromium, daemon).new_page(), daemon)
            page.goto(f"/c/{daemon.session()}")
            figures["dashboard ms"] = median_ms(by_dashboard)
            figures |= {f"{path} page ms": median_ms(lambda p=path: page.goto(p), 3) for path in ("/notes", "/skills")}
        report(f"{30 * times} skills, {500 * times:,} notes", figures)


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
    assistant(1)
    assistant(10)
    tools(1)
    tools(10)
    stored_events(100, 10)
    stored_events(1000, 1000)
