"""Kills the daemon during turns, rehearsals, applies and undos: `python -m tests.bench.kills [KILLS [SEED]]`.

It fails if a message or a file is lost, a write is repeated, or a process or a half-written file is left behind.
"""

import multiprocessing
import os
import random
import re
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

FILES = 40
# Importing takes most of a start, so each daemon is forked from a process that has done it.
FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["daat_locus.cli.serving", "daat_locus.providers.remote", "openai.resources", "__main__"])


def serve(environment):
    from daat_locus.cli import serving
    from daat_locus.config.home import Home

    os.environ.update(environment)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    serving.run(Home(), first_token=False)


def restart(daemon):
    process = FORKS.Process(target=serve, args=(daemon.environment,))
    process.start()

    def is_up():
        assert process.is_alive(), "the daemon exited"
        with suppress(httpx2.TransportError):
            return daemon.get("/api/status")["ready"]

    until(is_up)
    return process


class Person:
    """Appends lines, moves a folder's files about, undoes turns, and keeps a record of what was asked."""

    def __init__(self, daemon, seed):
        self.daemon, self.chance, self.accepted = daemon, random.Random(seed), {}
        self.sessions = []

    def aim(self, process):
        """The kill comes a random while after the start, a turn's beginning, its write or an undo's beginning."""
        self.process, self.target = process, self.chance.choice(["start", "turn", "write", "undo"])
        self.reach("start", 0.4)

    def reach(self, point, seconds):
        if point == self.target:
            self.target = None
            threading.Timer(self.chance.uniform(0, seconds), self.process.kill).start()

    def answer_questions(self):
        """An interrupted apply is finished. A command whose outcome is unknown is not run again."""
        for approval in self.daemon.get("/api/approvals")["approvals"]:
            is_rerun = approval["step"]["tool"] == "shell" and "not known" in approval["reason"]
            self.reach("write", 0.08)
            self.daemon.post(f"/api/approvals/{approval['id']}", decision="deny" if is_rerun else "approve")
        return self.daemon.get("/api/status")["open_turns"] == 0

    def work(self):
        daemon, chance = self.daemon, self.chance
        until(self.answer_questions)
        self.check_files()
        name, folder = f"w{chance.getrandbits(48)}", next((daemon.workspace / "files").glob("*/0")).parent.name
        command = f"echo {name} >> writes; sleep 0.02"
        action = chance.choice(
            [
                step("append", path="writes", text=name),
                step("shell", command=command),
                step("shell", command=command, network=True),
                step("move", path=f"files/{folder}", to=f"files/{name}"),
                step("shell", command=f"mv files/{folder} files/{name}"),
            ]
        )
        if len(self.accepted) % 10 == 0:
            self.sessions.append(daemon.session())
        turn = daemon.say(self.sessions[-1], planned(action), approve_all=self.target != "write", wait=False)
        self.accepted[name] = {"turn": turn, "appends": "writes" in str(action)}
        self.reach("turn", 0.3)
        until(self.answer_questions)
        if daemon.settled(turn)["changed"] and (self.target == "undo" or chance.random() < 0.3):
            self.reach("undo", 0.04)
            assert daemon.undo(turn)["kept"] == []

    def check_files(self):
        """At rest, the files are all in one folder, whatever was cut short."""
        (folder,) = (self.daemon.workspace / "files").iterdir()
        assert {path.name: path.read_text() for path in folder.iterdir()} == {str(n): str(n) for n in range(FILES)}
        assert set(os.listdir(self.daemon.workspace)) == {"files", "writes"}


def main(kills=1000, seed=1):
    with scripted(start=False) as daemon:
        (daemon.workspace / "files/first").mkdir(parents=True)
        (daemon.workspace / "writes").touch()
        for number in range(FILES):
            (daemon.workspace / f"files/first/{number}").write_text(str(number))
        person, caught = Person(daemon, seed), Counter()
        for _ in range(kills):
            process = restart(daemon)
            person.aim(process)
            with suppress(httpx2.TransportError):
                while True:
                    person.work()
            process.join()
            until(lambda: not [p for p in psutil.process_iter(["cwd"]) if p.info["cwd"] == str(daemon.workspace)], 5)
            caught.update(name for name in ("pending", "undoing") if os.listdir(daemon.home / "checkpoints" / name))
        process = restart(daemon)
        try:
            until(person.answer_questions)
            person.check_files()
            written, endings = Counter((daemon.workspace / "writes").read_text().split()), Counter()
            assert set(written.values()) == {1}, "a write was repeated"
            events = [event for session in person.sessions for event in daemon.events(session)]
            undone = Counter(event["turn"] for event in events if event["type"] == "rolled_back")
            assert set(undone.values()) == {1}, "an undo was repeated"
            for name, asked in person.accepted.items():
                turn = daemon.settled(asked["turn"])
                endings[
                    turn["status"] if turn["status"] == "done" else re.sub(r"w\d+", "NAME", turn["answer"])[:300]
                ] += 1
                if asked["appends"] and (turn["status"] == "done" or turn["id"] in undone):
                    assert (name in written) != (turn["id"] in undone), "a write or its undo was lost"
        finally:
            process.kill()
        counts = {"kills": kills, "during a write": caught["pending"], "during an undo": caught["undoing"]}
        report("kill -9", counts | {"accepted": len(person.accepted), "undone": len(undone), **endings})


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
