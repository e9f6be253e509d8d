"""Shows a turn in a terminal as it happens: the reply on standard output, the work on standard error."""

import json
import os
import re
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

from websockets.exceptions import ConnectionClosed

from daat_locus.cli.client import Client
from daat_locus.config.home import Home
from daat_locus.core.errors import Conflict, Invalid, NotFound, Problem, Unavailable
from daat_locus.core.text import clip, is_command
from daat_locus.core.zones import is_zone

# Escape sequences in a file or a model's reply could rewrite what an approval shows.
CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
NOTICE_CHECK_SECONDS = 1


def printable(text: str) -> str:
    return CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def _call(step: dict[str, Any]) -> str:
    return f"{step['tool']}({', '.join(f'{name}={value!r}' for name, value in step['args'].items())})"


def question(approval: dict[str, Any]) -> str:
    needs = f"{approval['step']['tool']} needs approval ({', '.join(approval['effects'])}). {approval['reason']}"
    return f"{needs}\n{approval['preview']}"


class Terminal:
    def __init__(self, home: Home, session: str | None, workspace: str, approve_all: bool, quiet: bool) -> None:
        self._client = Client(home)
        self._workspace, self._approve_all, self._quiet = workspace, approve_all, quiet
        self._streamed, self._announced = "", set[int]()
        if session:
            self.session = session

    @cached_property
    def session(self) -> str:
        return str(self._client.request("POST", "/api/sessions", {"workspace": self._workspace})["id"])

    def resume_last(self) -> None:
        query = urlencode({"workspace": self._workspace, "limit": 1})
        if not (found := self._client.request("GET", f"/api/sessions?{query}")["sessions"]):
            raise NotFound(f"There is no conversation in {self._workspace}.", "Leave out --continue to start one.")
        self.session = found[0]["id"]

    def completions(self) -> list[str]:
        return [
            item["text"]
            for item in self._client.request("GET", f"/api/completions?session={self.session}")["completions"]
        ]

    def say(self, text: str, dry_run: bool = False) -> dict[str, Any]:
        if not text.strip():
            raise Invalid("The request is empty.")
        if self._announced:
            self._client.request("POST", "/api/notices/seen", {"ids": sorted(self._announced)})
        if is_command(text):
            is_bare_undo = text.split()[0].lower() == "/undo" and "session" not in vars(self)
            place = {"workspace": self._workspace} if is_bare_undo else {"session": self.session}
            result = self._client.request("POST", "/api/commands", {"text": text} | place)
            if result["session"]:
                self.session = result["session"]
            self._reply(result["text"] + "\n")
            return dict(result)
        zone = os.environ.get("TZ", "")
        options = {"approve_all": self._approve_all or None, "timezone": zone if is_zone(zone) else None}
        body = {"text": text, "dry_run": dry_run, **options}
        turn = self._client.request("POST", f"/api/sessions/{self.session}/turns", body)
        return self._see_through(turn, turn["seq"])

    def answer(self, start_of_id: str, decision: str, feedback: str) -> dict[str, Any]:
        pending = self._client.request("GET", "/api/approvals")["approvals"]
        meant = [each for each in pending if each["id"].startswith(start_of_id)]
        if not meant:
            raise NotFound("No such approval waits.", "See `daat-locus approvals`.")
        if len(meant) > 1:
            raise Conflict(f"{len(meant)} approvals wait.", "Name one. See `daat-locus approvals`.")
        self.session = meant[0]["session"]
        self._note(question(meant[0]))
        body = {"decision": decision, "feedback": feedback}
        turn = self._client.request("POST", f"/api/approvals/{meant[0]['id']}", body)
        return self._see_through(turn, meant[0]["seq"])

    @contextmanager
    def announcing(self) -> Iterator[None]:
        """Show the unread notices of every conversation while the person is at the prompt."""
        is_over = threading.Event()

        def listen() -> None:
            while True:
                with suppress(Problem):  # the next request says what is wrong
                    self._announce()
                if is_over.wait(NOTICE_CHECK_SECONDS):
                    return

        listener = threading.Thread(target=listen)
        listener.start()
        try:
            yield
        finally:
            is_over.set()
            listener.join()

    def _announce(self) -> None:
        """A notice counts as seen only once the person has typed something after it."""
        for notice in reversed(self._client.request("GET", "/api/notices?unseen=true")["notices"]):
            if notice["id"] not in self._announced:
                self._announced.add(notice["id"])
                waits = f"This waits for `daat-locus approve {notice['approval']}`: " * bool(notice["approval"])
                print(printable(waits + notice["text"]))

    def _see_through(self, turn: dict[str, Any], after: int) -> dict[str, Any]:
        address = f"/api/sessions/{self.session}/turns/{turn['id']}"
        try:
            self._follow(turn, after)
        except KeyboardInterrupt:
            self._note("\n" + self._client.request("POST", f"{address}/cancel")["answer"])
        except ConnectionClosed:
            raise Unavailable(
                "The connection to the daemon closed.", f"The turn is kept in conversation {self.session}."
            ) from None
        return dict(self._client.request("GET", address))

    def _follow(self, turn: dict[str, Any], after: int) -> None:
        with self._client.follow(self.session, after) as socket:
            ahead = self._client.request("GET", "/api/approvals")["approvals"]
            if not all(
                self._ask(pending)
                for pending in ahead
                if pending["session"] == self.session and pending["turn"] != turn["id"]
            ):
                self._note("Your new request is queued behind that one.")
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
        self._note(question(approval))
        if self._quiet or not sys.stdin.isatty():
            self._note(f"Waiting. Answer with `daat-locus approve {approval['id']}` or `deny`, or in the dashboard.")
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
