"""Stand-ins for outside services, at the wire on loopback."""

import json
import threading
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl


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
    """Answers each request with `respond(received)`: a Reply, JSON data, or an iterator of server-sent events."""

    def __init__(self, respond):
        self.received = []
        service = self

        class Handler(BaseHTTPRequestHandler):
            disable_nagle_algorithm = True

            def do_POST(self):
                data = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
                body = (
                    json.loads(data)
                    if "json" in self.headers.get("Content-Type", "") and data
                    else dict(parse_qsl(data))
                )
                received = Received(self.path, {name.lower(): value for name, value in self.headers.items()}, body)
                service.received.append(received)
                reply = respond(received)
                reply = reply if isinstance(reply, Reply) else Reply(reply)
                streams = not isinstance(reply.body, dict)
                self.send_response(reply.status)
                for name, value in {
                    "Content-Type": "text/event-stream" if streams else "application/json",
                    **reply.headers,
                }.items():
                    self.send_header(name, value)
                self.end_headers()
                for part in reply.body if streams else [reply.body]:
                    self.wfile.write((f"data: {json.dumps(part)}\n\n" if streams else json.dumps(part)).encode())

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


FINAL, MORE = step("final_answer"), step("plan_more")
PASS = {"reasoning": "It matches.", "action": "pass", "answer": ""}


class ScriptedModel(Service):
    """A remote model that gives the queued plans, answers and rulings.

    With none queued, a request that holds `PLAN <json>` gets that plan, and any other gets no tools.
    """

    def __init__(self):
        super().__init__(self._respond)
        self.plans, self.answers, self.rulings = deque(), deque(), deque()

    def plan(self, *steps, end=FINAL):
        self.plans.append([*steps, end] if end else list(steps))

    def config(self, **fields):
        return {
            "main_model": "scripted",
            "providers": {"mock": {"type": "openai-compatible", "base_url": self.url}},
            "models": {"scripted": {"provider": "mock", "model_id": "scripted", **fields}},
        }

    def prompts(self):
        return ["\n".join(message["content"] for message in request.body["messages"]) for request in self.received]

    def _respond(self, request):
        fields = request.body.get("response_format", {}).get("json_schema", {}).get("schema", {}).get("properties", {})
        if "steps" in fields:
            embedded = request.body["messages"][-1]["content"].rpartition("PLAN ")
            default = [*json.loads(embedded[2]), FINAL] if embedded[1] else [FINAL]
            return chat_stream(json.dumps({"steps": self.plans.popleft() if self.plans else default}))
        if "action" in fields:
            return chat_stream(json.dumps(self.rulings.popleft() if self.rulings else PASS))
        if "choice" in fields:
            return chat_stream(json.dumps({"choice": fields["choice"]["enum"][0]}))
        answer = self.answers.popleft() if self.answers else "Finished."
        return answer if isinstance(answer, Reply) else chat_stream(answer)


def planned(*steps):
    """A request that carries its own plan, for tests in which turns race or resume."""
    return f"PLAN {json.dumps(steps)}"
