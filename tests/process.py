"""Runs the real daemon as a child process, for tests and benchmarks."""

import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx2
import tomli_w

from daat_locus.config.home import Home
from daat_locus.config.settings import IndexSettings
from daat_locus.engine.model_files import ModelFiles

TINY = "HuggingFaceTB/SmolLM2-135M-Instruct"
SMALL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
REFERENCE = "HuggingFaceTB/SmolLM3-3B"
EMBEDDING = IndexSettings().embedding_model
CLI = [sys.executable, "-m", "daat_locus"]
# Root without its power over file modes is held to them as any owner is.
AS_OWNER = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)
MODELS = ModelFiles(Home().models)  # the user's own cache, so that a model is pulled once


def model_file(spec):
    return MODELS.pull(spec, "main", lambda *_: None)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return result


def local_model(path, **fields):
    return {"models": {"local": {"provider": "local", "model_id": str(path), **fields}}}


def by_meaning():
    return {"index": {"embedding_model": str(model_file(EMBEDDING))}}


class DaemonProcess:
    def __init__(self, folder, config, cache=None, **variables):
        self.folder, self.program = Path(folder), CLI
        self.home = self.folder / "home"
        self.workspace = self.folder / "workspace"
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.environment = os.environ | variables
        self.environment |= {
            "DAAT_LOCUS_HOME": str(self.home),
            "DAAT_LOCUS_CACHE_DIR": str(cache or self.folder / "cache"),
        }
        for path in (self.home, self.workspace):
            path.mkdir(parents=True, exist_ok=True)
        self.configure(config)
        self.token = self.cli("daemon", "token", "create", "test").stdout.strip()
        self.headers = {"Authorization": f"Bearer {self.token}"}
        self.http = httpx2.Client(base_url=self.url, headers=self.headers, timeout=900, trust_env=False)
        self.process = None

    def configure(self, config):
        daemon = {"host": "127.0.0.1", "port": self.port, "workspace": str(self.workspace)} | config.get("daemon", {})
        (self.home / "config.toml").write_text(
            tomli_w.dumps({"index": {"embedding_model": ""}} | config | {"daemon": daemon})
        )

    def cli(self, *arguments, **options):
        options = {"capture_output": True, "text": True, "timeout": 300, "input": ""} | options
        return subprocess.run([*self.program, *map(str, arguments)], env=self.environment, **options)

    def launch(self):
        self.process = subprocess.Popen(
            [*self.program, "daemon", "run"], env=self.environment, stdout=subprocess.DEVNULL
        )

    def start(self, wait_until_ready=True):
        self.launch()

        def answers():
            assert self.process.poll() is None, "the daemon exited"
            try:
                status = self.http.get("/api/status").json()
            except httpx2.TransportError:
                return False
            assert not wait_until_ready or all(model["state"] != "failed" for model in status["models"]), status
            return status["ready"] or not wait_until_ready

        until(answers, 1800)
        return self

    def stop(self, kill=False):
        if self.process:
            self.process.kill() if kill else self.process.terminate()
            self.process.wait(30)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()
        self.http.close()

    def get(self, path):
        return self.http.get(path).raise_for_status().json()

    def post(self, path, **body):
        return self.http.post(path, json=body).raise_for_status().json()

    def post_empty(self, path, **body):
        self.http.post(path, json=body).raise_for_status()

    def set(self, key, value):
        self.http.patch("/api/settings", json={"key": key, "value": value}).raise_for_status()

    def session(self, workspace=None):
        return self.post("/api/sessions", workspace=str(workspace or self.workspace))["id"]

    def say(self, session, text, **options):
        return self.post(f"/api/sessions/{session}/turns", **({"text": text, "wait": True} | options))

    def settled(self, turn):
        return self.get(f"/api/sessions/{turn['session']}/turns/{turn['id']}?wait=true")

    def decide(self, turn, decision="approve", **body):
        return self.settled(self.post(f"/api/approvals/{turn['approval']['id']}", decision=decision, **body))

    def approved(self, session, text, **options):
        turn = self.say(session, text, **options)
        while turn["approval"]:
            turn = self.decide(turn)
        return turn

    def begun(self, session, text):
        """Approves its first question, and does not wait for the step."""
        return self.post(f"/api/approvals/{self.say(session, text)['approval']['id']}", decision="approve")

    def undo(self, turn):
        return self.post(f"/api/sessions/{turn['session']}/turns/{turn['id']}/undo")

    def command(self, session, text):
        return self.post("/api/commands", text=text, session=session)["text"]

    def events(self, session):
        return self.get(f"/api/sessions/{session}/export")["events"]
