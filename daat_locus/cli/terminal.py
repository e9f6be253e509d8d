"""Shows a turn in a terminal as it happens: the reply on standard output, the work on standard error."""

import json
import os
import re
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from websockets.exceptions import ConnectionClosed

from daat_locus.cli.client import Client
from daat_locus.config.home import Home
from daat_locus.core.errors import Unavailable
from daat_locus.core.text import COMMAND, clip
from daat_locus.core.zones import is_zone

# Escape sequences in a file or a model's reply could rewrite what an approval shows.
CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    return CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def _call(step: dict[str, Any]) -> str:
    return f"{step['tool']}({', '.join(f'{name}={value!r}' for name, value in step['args'].items())})"


class Terminal:
    def __init__(self, home: Home, session: str | None, workspace: str, approve_all: bool, quiet: bool) -> None:
        self._client = Client(home)
        self._workspace, self._approve_all, self._quiet = workspace, approve_all, quiet
        self._streamed, self._opened_at = "", datetime.now(UTC)
        self._heard: dict[str, int] = {}
        self._scheduled_turns: set[str] = set()
        if session:
            self.session = session

    @cached_property
    def session(self) -> str:
        return str(self._client.request("POST", "/api/sessions", {"workspace": self._workspace})["id"])

    def completions(self) -> list[str]:
        return [
            item["text"]
            for item in self._client.request("GET", f"/api/completions?session={self.session}")["completions"]
        ]

    def say(self, text: str, dry_run: bool = False) -> dict[str, Any]:
        if COMMAND.fullmatch(text):
            is_bare_undo = text.split()[0].lower() == "/undo" and "session" not in vars(self)
            place = {"workspace": self._workspace} if is_bare_undo else {"session": self.session}
            result = self._client.request("POST", "/api/commands", {"text": text} | place)
            if result["session"]:
                self.session = result["session"]
            self._reply(result["text"] + "\n")
            return dict(result)
        turns = f"/api/sessions/{self.session}/turns"
        zone = os.environ.get("TZ", "")
        options = {"approve_all": self._approve_all or None, "timezone": zone if is_zone(zone) else None}
        turn = self._client.request("POST", turns, {"text": text, "dry_run": dry_run, **options})
        try:
            self._follow(turn)
        except KeyboardInterrupt:
            self._note("\n" + self._client.request("POST", f"{turns}/{turn['id']}/cancel")["answer"])
        except ConnectionClosed:
            raise Unavailable(
                "The connection to the daemon closed.", f"The turn is kept in conversation {self.session}."
            ) from None
        return dict(self._client.request("GET", f"{turns}/{turn['id']}"))

    @contextmanager
    def announcing(self) -> Iterator[None]:
        """Show what the schedules send while the person is at the prompt, or sent during their last turn."""

        def listen() -> None:
            with suppress(ConnectionClosed):
                for event in map(json.loads, socket):
                    if event.get("seq"):
                        self._heard[self.session] = event["seq"]
                        self._announce(event)

        with self._client.follow(self.session, self._heard.get(self.session, 0)) as socket:
            listener = threading.Thread(target=listen)
            listener.start()
            try:
                yield
            finally:
                socket.close()
                listener.join()

    def _announce(self, event: dict[str, Any]) -> None:
        if event.get("scheduled") and datetime.fromisoformat(event["at"]) > self._opened_at:
            self._scheduled_turns.add(event["turn"])
        elif event["turn"] not in self._scheduled_turns:
            return
        elif event["type"] == "turn_ended":
            print(printable(event["answer"]))
        elif event["type"] == "approval_requested":
            print("A scheduled task waits for approval. Answer in the dashboard, or with your next message here.")

    def _follow(self, turn: dict[str, Any]) -> None:
        with self._client.follow(self.session, turn["seq"]) as socket:
            ahead = self._client.request("GET", "/api/approvals")["approvals"]
            if not all(
                self._ask(pending)
                for pending in ahead
                if pending["session"] == self.session and pending["turn"] != turn["id"]
            ):
                return
            while True:
                event = json.loads(socket.recv())
                if event["type"] == "approval_requested" and not self._ask(event):
                    return
                if event["turn"] == turn["id"]:
                    self._show(event)
                    if event["type"] == "turn_ended":
                        return

    def _show(self, event: dict[str, Any]) -> None:
        match event["type"]:
            case "text_delta":
                self._streamed += event["text"]
                self._reply(event["text"])
            case "progress" if sys.stderr.isatty() and not self._quiet:
                amount = "{done}/{total} tokens".format(**event["data"]) if "done" in event["data"] else ""
                print(f"\x1b[2K{printable(event['text'])} {amount}", end="\r", file=sys.stderr, flush=True)
            case "plan_made" if steps := [step for step in event["steps"] if step["tool"] != "final_answer"]:
                self._note("plan: " + clip(", ".join(map(_call, steps)), 400))
            case "judged":
                self._note(f"check: {' '.join(event['evidence']) or 'nothing to check'}")
            case "tool_finished":
                drafted = ", ".join(change["path"] for change in event["rehearsed"])
                said = f"{event['output']} {f'(rehearsed: {drafted})' * bool(drafted)}"
                self._note(f"{event['outcome']}: {clip(' '.join(said.split()), 200)}")
            case "turn_ended":
                shown, self._streamed = self._streamed.strip(), ""
                # A remote model may talk before it calls a tool.
                rest = (
                    event["answer"][len(shown) :]
                    if event["answer"].startswith(shown)
                    else f"\nCorrected: {event['answer']}"
                )
                self._reply(rest + "\n")
                self._note(f"{event['status']}, verdict: {event['verdict']} (conversation {self.session})")

    def _ask(self, approval: dict[str, Any]) -> bool:
        """Return whether the approval was answered."""
        self._note(
            f"{approval['step']['tool']} needs approval ({', '.join(approval['effects'])}). {approval['reason']}"
        )
        self._note(approval["preview"])
        if self._quiet or not sys.stdin.isatty():
            self._note(
                f"Waiting. Answer approval {approval['id']} in the dashboard, or with `chat --session {self.session}`."
            )
            return False
        for_good = printable(f"[a]lways for {', '.join(approval['folders'])}, ") * bool(approval["folders"])
        print(f"Approve? [y]es, {for_good}[n]o, or say what to do instead: ", end="", file=sys.stderr, flush=True)
        reply = sys.stdin.readline().strip()
        always = bool(for_good) and reply.lower() in ("a", "always")
        approved = always or reply.lower() in ("y", "yes")
        feedback = "" if approved or reply.lower() in ("n", "no") else reply
        decision = {"decision": "approve" if approved else "deny", "feedback": feedback, "always": always}
        self._client.request("POST", f"/api/approvals/{approval['id']}", decision)
        return True

    def _reply(self, text: str) -> None:
        if not self._quiet:
            self._clear_progress()
            print(printable(text), end="", flush=True)

    def _note(self, text: str) -> None:
        if not self._quiet:
            self._clear_progress()
            print(printable(text), file=sys.stderr, flush=True)

    def _clear_progress(self) -> None:
        if sys.stderr.isatty():
            print("\x1b[K", end="", file=sys.stderr, flush=True)
