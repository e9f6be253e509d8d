"""Stand-ins for outside services, at the wire on loopback."""

import json
import re
import threading
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from daat_locus.search.index import rank


@dataclass
class Received:
    path: str
    headers: dict
    body: dict


@dataclass
class Reply:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


class Service:
    """Answers with `respond(received)`: a Reply, JSON data, a page, or an iterator of server-sent events."""

    def __init__(self, respond):
        self.received = []
        service = self

        class Handler(BaseHTTPRequestHandler):
            disable_nagle_algorithm = True

            def do_POST(self):
                data = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
                kind = self.headers.get("Content-Type", "")
                body = json.loads(data) if "json" in kind and data else dict(parse_qsl(data))
                body = {"multipart": data} if "multipart" in kind else body
                received = Received(self.path, {name.lower(): value for name, value in self.headers.items()}, body)
                service.received.append(received)
                reply = respond(received)
                reply = reply if isinstance(reply, Reply) else Reply(reply)
                is_page = isinstance(reply.body, str | bytes)
                streams = not is_page and not isinstance(reply.body, dict)
                self.send_response(reply.status)
                for name, value in {
                    "Content-Type": "text/event-stream" if streams else "text/html" if is_page else "application/json",
                    **reply.headers,
                }.items():
                    self.send_header(name, value)
                self.end_headers()
                for part in reply.body if streams else [reply.body]:
                    text = part if is_page else json.dumps(part)
                    text = f"data: {text}\n\n" if streams else text
                    self.wfile.write(text if isinstance(text, bytes) else text.encode())

            do_GET = do_POST

            def log_message(self, *_):
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = 512

            def handle_error(self, *_):
                """A client that hangs up is part of several tests."""

        self._server = Server(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()


def html(title, *paragraphs):
    body = "".join(f"<p>{text}</p>" for text in paragraphs)
    return f"<html><head><title>{title}</title></head><body><article><h1>{title}</h1>{body}</article></body></html>"


class Site(Service):
    """Serves `pages`, each a title and paragraphs, and searches them as SearXNG does at /search."""

    def __init__(self, pages=()):
        super().__init__(self._respond)
        self.pages = dict(pages)

    def config(self):
        return {"search": {"searxng_url": self.url}, "web": {"allowed_hosts": ["127.0.0.1"]}}

    def _respond(self, request):
        address = urlsplit(request.path)
        if address.path != "/search":
            page = self.pages.get(address.path, Reply("Not here", 404))
            return page if isinstance(page, Reply) else html(*page)
        pages = {path: page for path, page in self.pages.items() if not isinstance(page, Reply)}
        hits = rank(dict(parse_qsl(address.query))["q"], [" ".join(page) for page in pages.values()])
        best = [list(pages)[hit.row] for hit in hits]
        return {
            "results": [{"url": self.url + x, "title": pages[x][0], "content": " ".join(pages[x][1:])} for x in best]
        }


def chat_stream(parts, finish="stop"):
    for part in [parts] if isinstance(parts, str) else parts:
        yield {
            "choices": [
                {"index": 0, "delta": part if isinstance(part, dict) else {"content": part}, "finish_reason": None}
            ]
        }
    if finish:
        yield {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]}
        yield {"choices": [], "usage": {"prompt_tokens": 11, "completion_tokens": 3}}


def step(tool, **args):
    return {"tool": tool, "args": args}


def calling(steps):
    """Each call's arguments come in two pieces, as real servers stream them."""
    for index, each in enumerate(steps):
        text = json.dumps(each["args"])
        yield {
            "tool_calls": [
                {"index": index, "id": f"id{index}", "function": {"name": each["tool"], "arguments": text[:3]}}
            ]
        }
        yield {"tool_calls": [{"index": index, "function": {"arguments": text[3:]}}]}


PASS = {"reasoning": "It matches.", "action": "pass", "answer": ""}


class ScriptedModel(Service):
    """A remote model that gives the queued plans, answers, rulings and choices.

    With none queued, a request that holds `PLAN <json>` gets those calls, and any other gets no tools.
    """

    def __init__(self):
        super().__init__(self._respond)
        self.plans, self.answers, self.rulings, self.choices = deque(), deque(), deque(), deque()

    def plan(self, *steps, goes_on=False):
        """After these calls it answers, unless it goes on to the next plan."""
        self.plans += [steps] if goes_on else [steps, ()]

    def config(self, **fields):
        return {
            "main_model": "scripted",
            "search": {"searxng_url": self.url},
            "providers": {"mock": {"type": "openai-compatible", "base_url": self.url}},
            "models": {"scripted": {"provider": "mock", "model_id": "scripted", **fields}},
        }

    def prompts(self):
        return ["\n".join(each["content"] for each in request.body.get("messages", [])) for request in self.received]

    def moves(self):
        """The prompts that asked for a move."""
        return [text for text, request in zip(self.prompts(), self.received, strict=True) if "tools" in request.body]

    def _respond(self, request):
        if request.path == "/models":
            return {"data": [{"id": "scripted"}]}
        if request.path.startswith("/search"):  # so that no test reaches a real search engine
            return {"results": [{"url": "http://found.test", "title": "Found", "content": "Nothing."}]}
        fields = request.body.get("response_format", {}).get("json_schema", {}).get("schema", {}).get("properties", {})
        last = request.body["messages"][-1]
        embedded = re.search(r"(?:^|Now: |\): )PLAN (.*)\Z", last["content"]) if last["role"] == "user" else None
        if "tools" in request.body:
            steps = self.plans.popleft() if self.plans else json.loads(embedded[1]) if embedded else ()
            if steps:
                return chat_stream(list(calling(steps)), "tool_calls")
        if "action" in fields:
            return chat_stream(json.dumps(self.rulings.popleft() if self.rulings else PASS))
        if "choice" in fields:
            options, works = fields["choice"]["enum"], self.plans or "PLAN " in last["content"].rpartition("Now: ")[2]
            usual = next((x for x in ("no", "execute_script" if works else "talk") if x in options), options[0])
            is_queued = self.choices and self.choices[0] in options
            return chat_stream(json.dumps({"choice": self.choices.popleft() if is_queued else usual}))
        answer = self.answers.popleft() if self.answers else "Finished."
        return answer if isinstance(answer, Reply) else chat_stream(answer)


def planned(*steps):
    """A request that carries its own plan, for tests in which turns race or resume."""
    return f"PLAN {json.dumps(steps)}"
