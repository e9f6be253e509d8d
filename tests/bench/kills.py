"""Kills the daemon at random moments, and checks that nothing is lost or doubled: `python -m tests.bench.kills`."""

import random
import sys
import threading
from collections import Counter
from contextlib import suppress

import httpx2
import psutil

from tests.bench.engine import report
from tests.bench.scale import scripted
from tests.outside import planned, step
from tests.process import until


def work_until_killed(daemon, sessions, accepted, chance):
    with suppress(httpx2.TransportError):
        while True:
            # A person who is asked about an unknown outcome says no, so no write may appear twice.
            for approval in daemon.get("/api/approvals")["approvals"]:
                daemon.post(f"/api/approvals/{approval['id']}", decision="deny")
            name = f"w{chance.getrandbits(48)}"
            command = step("shell", command=f"echo {name} >> writes; sleep 0.0{daemon.port}")
            write = chance.choice([command, step("append", path="writes", text=name)])
            turn = daemon.say(
                chance.choice(sessions), planned(step("read", path="."), write), approve_all=True, wait=False
            )
            accepted[name] = turn
            if chance.random() < 0.8:
                daemon.settled(turn)


def main(kills):
    chance, accepted = random.Random(1), {}
    with scripted() as daemon:
        sessions = [daemon.session() for _ in range(3)]
        daemon.say(sessions[0], "hi")
        for _ in range(kills):
            threading.Timer(chance.uniform(0, 0.6), daemon.process.kill).start()
            work_until_killed(daemon, sessions, accepted, chance)
            daemon.process.wait()
            until(lambda: not [p for p in psutil.process_iter(["cwd"]) if p.info["cwd"] == str(daemon.workspace)], 5)
            daemon.start()

        def drained():
            for approval in daemon.get("/api/approvals")["approvals"]:
                daemon.post(f"/api/approvals/{approval['id']}", decision="deny")
            return daemon.get("/api/status")["open_turns"] == 0

        until(drained, 300)
        statuses = {name: daemon.settled(turn)["status"] for name, turn in accepted.items()}
        written = Counter((daemon.workspace / "writes").read_text().split())
        assert set(written.values()) == {1}, "a write was repeated"
        assert all(name in written for name, status in statuses.items() if status == "done"), "a write was lost"
        report("kill -9", {"kills": kills, "accepted": len(accepted), **Counter(statuses.values())})


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
