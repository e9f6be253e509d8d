"""Resident memory over 500 turns on SmolLM2-135M: `python -m tests.bench.memory`."""

import tempfile

import psutil

from tests.bench.engine import report
from tests.process import TINY, DaemonProcess, local_model, model_file

CACHE_MB = 64
ENGINE = {"ram_cache_mb": CACHE_MB, "disk_cache_mb": 256, "threads": 1}
KV_MB = 9420 * 30 * 2 * 3 * 64 * 2 / 2**20  # cells, layers, keys and values, heads, head size, bytes


def main():
    model = model_file(TINY)
    config = local_model(model, max_completion_tokens=12) | {"engine": ENGINE}
    with (
        tempfile.TemporaryDirectory() as folder,
        DaemonProcess(folder, config | {"planner": {"sample_count": 1}}) as daemon,
    ):
        figures = {"allowed MB": model.stat().st_size / 2**20 + KV_MB + CACHE_MB + 250}
        for number in range(1, 501):
            if number % 5 == 1:
                session = daemon.session()
            daemon.say(session, f"Who painted picture number {number}?", dry_run=True)
            if number % 100 == 0:
                figures[f"MB after {number}"] = psutil.Process(daemon.process.pid).memory_info().rss / 2**20
        report("memory", figures)


if __name__ == "__main__":
    main()
