"""Times the index and large files, with a scripted model: `python -m tests.bench.index [DOCUMENTS…]`.

Each document has three sentences. Past 1,000 of them, it stops once their words are indexed.
"""

import io
import sys
import time
import zipfile

import psutil
import pypdf

from tests.bench.engine import prose, report
from tests.bench.scale import median_ms, scripted
from tests.outside import planned, step
from tests.process import by_meaning, until
from tests.test_tools import PDF


def indexing(count):
    with scripted(**by_meaning()) as daemon:
        for number in range(count):
            (daemon.workspace / f"{number}.txt").write_text(prose(3, number).replace("week", f"lot {number}, week"))

        def ask():
            return daemon.say(daemon.session(), "Who repainted the loading bay in lot 17?")

        def progress():
            time.sleep(0.2)
            return daemon.get("/api/status")["index"]

        started = time.perf_counter()
        ask()
        figures = {"first question s": time.perf_counter() - started}
        until(lambda: "to read" not in progress(), 3600)
        figures["words s"] = time.perf_counter() - started
        if count <= 1000:
            until(lambda: progress() == "Up to date.", 3600)
            figures["meaning s"] = time.perf_counter() - started
        figures |= {
            "question ms": median_ms(ask),
            "resident MB": psutil.Process(daemon.process.pid).memory_info().rss >> 20,
        }
        report(f"{count} documents", figures)


def large_files():
    with scripted() as daemon:
        writer, page = pypdf.PdfWriter(), pypdf.PdfReader(io.BytesIO(PDF)).pages[0]
        for _ in range(500):
            writer.add_page(page)
        writer.write(daemon.workspace / "a.pdf")
        rows = (f"2026-01-{n % 28 + 1:02},r{n % 9},{n % 9973}.5\n" for n in range(1_000_000))
        (daemon.workspace / "a.csv").write_text("day,region,amount\n" + "".join(rows))
        with (
            zipfile.ZipFile(daemon.workspace / "a.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
            archive.open("zeros", "w") as file,
        ):
            file.writelines(bytes(1 << 20) for _ in range(2000))
        for name, call in {
            "a PDF of 500 pages": step("read", path="a.pdf"),
            "a CSV of a million rows": step("sql", query="SELECT region, SUM(amount) FROM 'a.csv' GROUP BY region"),
            "an archive of 2 GB": step("read", path="a.zip"),
        }.items():
            turn = daemon.say(session := daemon.session(), planned(call))
            outcome = next(event["outcome"] for event in daemon.events(session) if event["type"] == "tool_finished")
            report(name, {"seconds": turn["seconds"], outcome: 1})


if __name__ == "__main__":
    for documents in map(int, sys.argv[1:] or (24, 1000, 10_000)):
        indexing(documents)
    large_files()
