"""Times each feature through each interface, at the usual size and ten times that: `python -m tests.bench.features`.

A scripted model answers at once, so the figures are the daemon's own costs. One daemon holds everything together.
"""

import itertools
import statistics
import sys
import time
from collections import defaultdict
from contextlib import closing

from tests.bench import interfaces
from tests.bench.scale import fill, median_ms, scripted
from tests.bot_api import BotApi
from tests.outside import Site, planned, step
from tests.test_skills import put

RUNS = 3
TIME_SERVER = {"command": sys.executable, "args": ["-m", "mcp_server_time"], "read_only": ["*"]}
PAGES = ("/", "/notes", "/notes?q=shelf+77", "/skills", "/schedules")


def furnish(daemon, times):
    for number in range(5000 * times):
        folder = daemon.workspace / "many" / f"d{number // 100}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"f{number}.txt").write_text(f"note {number}\n")
    lines = (f"12:00:00 {'ERROR' if n % 50 else 'INFO '} worker finished job {n:014}\n" for n in range(200_000 * times))
    (daemon.workspace / "a.log").write_text("".join(lines))
    rows = (f"r{n % 9},{n % 9973}.5\n" for n in range(100_000 * times))
    (daemon.workspace / "a.csv").write_text("region,amount\n" + "".join(rows))
    for number in range(30 * times):
        put(daemon.home / "skills", f"s{number}", f"---\ndescription: Handles topic {number}.\n---\nBody")
    (daemon.home / "notes").mkdir()
    for number in range(500 * times):
        lines = (f"- shelf {number} holds item {line}\n" for line in range(10))
        (daemon.home / "notes" / f"n{number}.md").write_text("".join(lines))
    fill(daemon, 100 * times, 10)


def messages(site, serial):
    """What is sent for each feature. A write comes just before /undo, which needs one."""
    sql = "SELECT region, SUM(amount) FROM 'a.csv' GROUP BY region"
    return {
        "Chat": "What is on shelf 77?",
        "Use a skill": "$s7 Say hello",
        "List the files": planned(step("read", path="*.txt")),
        "Search the files": planned(step("search", text="note 4999", path="many")),
        "Count in the log": planned(step("search", text="INFO", path="a.log")),
        "Read from the log": planned(step("read", path="a.log")),
        "SQL over the rows": planned(step("sql", query=sql)),
        "Run a command": planned(step("shell", command="date >> y.txt")),
        "Write a file": planned(step("append", path="x.txt", text="x")),
        "`/undo`": "/undo",
        "Store a fact": planned(step("remember", text=f"crate{serial} is blue")),
        "Search the notes": planned(step("recall", about="shelf 77")),
        "Set a reminder": planned(step("schedule", when="in 9 hours", text=f"errand {serial}")),
        "Search the web": planned(step("web_search", query="ferry")),
        "Read a page": planned(step("web_fetch", url=f"{site.url}/ferry")),
        "Call an MCP tool": planned(step("time_get_current_time", timezone="Asia/Tokyo")),
        "`/skills`": "/skills",
        "`/schedules`": "/schedules",
    }


def timed(send, text):
    started = time.perf_counter()
    reply = send(text)
    finished = time.perf_counter()
    assert any(sign in reply for sign in ("Finished.", "Undone.", "Handles topic", "errand")), (text, reply)
    return 1000 * (finished - getattr(send, "started", started))


def measure(times):
    """Median milliseconds, by feature and then by interface."""
    ferry = ("Ferry", *(f"The ferry leaves pier {n} at dawn on weekdays." for n in range(200 * times)))
    with closing(BotApi()) as bot, closing(Site({"/ferry": ferry})) as site:
        config = bot.config() | site.config() | {"approve_all": True, "mcp": {"time": TIME_SERVER}}
        with scripted(start=False, **config) as daemon:
            furnish(daemon, times)
            daemon.start()
            ways = {
                "REST": interfaces.rest(daemon),
                "WebSocket": interfaces.websocket(daemon),
                "Telegram": interfaces.telegram(daemon, bot),
                "Dashboard": interfaces.dashboard(daemon),
                "`send`": interfaces.cli(daemon),
            }
            samples, serials = defaultdict(lambda: defaultdict(list)), itertools.count()
            for way, connection in ways.items():
                with connection as send:
                    for _ in range(RUNS):
                        for feature, text in messages(site, next(serials)).items():
                            if way != "WebSocket" or not text.startswith("/"):  # commands go by REST
                                samples[feature][way].append(timed(send, text))
                    for path in PAGES if way == "Dashboard" else ():
                        samples[f"Open `{path}`"][way].append(median_ms(lambda p=path: send.open_page(p), RUNS))
    return {feature: {way: statistics.median(ms) for way, ms in row.items()} for feature, row in samples.items()}


def main():
    usual, large = measure(1), measure(10)
    ways = list(usual["Chat"])
    print(f"| Milliseconds: usual, ten times | {' | '.join(ways)} |\n{'|---' * (len(ways) + 1)}|")
    for feature, row in usual.items():
        cells = (f"{row[way]:.0f}, {large[feature][way]:.0f}" if way in row else "" for way in ways)
        print(f"| {feature} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
