"""Remote providers and logins, against loopback servers that hold them to the documented contracts."""

import asyncio
import base64
import hashlib
import json
import threading
import time
from urllib.parse import parse_qsl, urlsplit

import httpx2
import openai
import pytest

from daat_locus.config.settings import CodexProvider, CompatibleProvider, CopilotProvider, ModelSettings, OpenAIProvider
from daat_locus.core.errors import ContextOverflow, Unavailable
from daat_locus.core.model import Function, FunctionCall, Message, Request, Text, complete, object_schema
from daat_locus.providers import codex, copilot, remote, wire
from daat_locus.providers.remote import RemoteModel
from tests.outside import Reply, Service, chat_stream

HI = Request([Message("system", "Be brief."), Message("user", "hi")])


@pytest.fixture
def serve():
    services = []

    def serve(*replies):
        """Give a function, or replies to send in order."""
        queue = list(replies)
        services.append(Service(replies[0] if callable(replies[0]) else lambda _: queue.pop(0)))
        return services[-1]

    yield serve
    for service in services:
        service.close()


@pytest.fixture
def make(home):
    def make(provider, **fields):
        provider = CompatibleProvider(base_url=provider.url) if isinstance(provider, Service) else provider
        return RemoteModel("m", ModelSettings(model_id="gpt", **fields), provider, home)

    return make


def refusal(status, message="no", headers=None, **fields):
    return Reply({"error": {"message": message, **fields}}, status, headers or {})


def responses_stream(text, end="response.completed"):
    yield {"type": "response.output_text.delta", "delta": text}
    if end:
        yield {
            "type": end,
            "response": {"output": [], "usage": {"input_tokens": 5, "output_tokens": 2}, "error": {"message": "boom"}},
        }


async def test_native_tool_calls_go_through_the_responses_api(serve):
    item = {"type": "function_call", "call_id": "c2", "name": "read", "arguments": "{}"}
    server = serve(iter([{"type": "response.output_item.done", "item": item}, *responses_stream("")]))
    client = openai.AsyncOpenAI(base_url=server.url, api_key="k", http_client=httpx2.AsyncClient(trust_env=False))
    earlier = [Message("assistant", "", [FunctionCall("c1", "read", "{}")]), Message("tool", "text", call_id="c1")]
    request = Request([*HI.messages, *earlier], functions=[Function("read", "Read.", object_schema({}))])
    finished = [chunk async for chunk in wire.responses(client, request, wire.Options("gpt", None, ""))][-1]
    sent = server.received[0].body
    assert list(finished.calls) == [FunctionCall("c2", "read", "{}")] and sent["tools"][0]["name"] == "read"
    assert [each.get("type") for each in sent["input"][-2:]] == ["function_call", "function_call_output"]


async def test_model_fields_reach_the_wire(serve, make):
    server = serve(chat_stream([{"reasoning_content": "hm"}, "Hel", "lo"]))
    model = make(
        OpenAIProvider(api_key="sk-1", base_url=server.url),
        temperature=0.4,
        thinking_budget="low",
        max_completion_tokens=50,
    )
    seen = []
    text, finished = await complete(model, HI, seen.append)
    assert (text, seen[0], finished.usage.read_tokens) == ("Hello", Text("hm", reasoning=True), 11)
    sent = server.received[0]
    assert sent.headers["authorization"] == "Bearer sk-1" and "max_tokens" not in sent.body
    assert [sent.body[key] for key in ("temperature", "reasoning_effort", "max_completion_tokens")] == [0.4, "low", 50]


def test_window_fields_shape_the_profile(make):
    fields = {
        "context_window_tokens": 1000,
        "effective_context_window_percent": 80,
        "auto_compact_token_limit": 700,
        "tool_output_max_tokens": 99,
    }
    profile = make(CompatibleProvider(base_url="x"), **fields).profile
    assert (profile.context_tokens, profile.compact_at_tokens, profile.tool_output_max_tokens) == (800, 700, 99)


async def test_the_users_openai_key_never_goes_to_another_server(serve, make, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-private")
    server = serve(chat_stream("ok"))
    await complete(make(server), HI)
    assert "sk-private" not in str(server.received)


async def test_refused_thinking_is_dropped_and_remembered(serve, make):
    server = serve(
        lambda sent: refusal(400, param="reasoning_effort") if "reasoning_effort" in sent.body else chat_stream("ok")
    )
    model = make(server, thinking_budget="high")
    assert [(await complete(model, HI))[0] for _ in range(2)] == ["ok", "ok"] and len(server.received) == 3


async def test_a_server_that_refuses_schemas_still_gives_valid_output(serve, make):
    server = serve(
        refusal(400, "response_format is not supported"),
        chat_stream('{"n": "x"}'),
        chat_stream('Sure:\n```json\n{"n": 1}\n```'),
    )
    text, _ = await complete(make(server), Request(HI.messages, schema=object_schema({"n": {"type": "integer"}})))
    assert json.loads(text) == {"n": 1} and "response_format" not in server.received[-1].body


async def test_retry_after_and_rpm_delay_a_request(serve, make, monkeypatch):
    waits, sleep = [], asyncio.sleep

    async def record(seconds):
        waits.append(round(seconds))
        await sleep(0)

    monkeypatch.setattr("anyio.sleep", record)
    monkeypatch.setattr(remote.asyncio, "sleep", record)
    model = make(serve(refusal(429, headers={"Retry-After": "17"}), chat_stream("a"), chat_stream("b")), rpm=1)
    assert [(await complete(model, HI))[0] for _ in range(2)] == ["a", "b"]
    assert 17 in waits and 30 < waits[-1] <= 60


@pytest.mark.parametrize(
    ("reply", "error", "words"),
    [
        (refusal(400, type="exceed_context_size_error"), ContextOverflow, "cannot hold"),
        (Reply({"object": "error", "message": "maximum context length is 9"}, 400), ContextOverflow, "cannot hold"),
        (refusal(401, "Incorrect key sk-ab**"), Unavailable, "refused the credentials"),
        (refusal(402, "No credit"), Unavailable, "No credit"),
        (Reply([{"error": {"message": "overloaded"}}]), Unavailable, "overloaded"),
        (Reply(list(chat_stream("half", finish=None))), Unavailable, "cut short"),
        (Reply(list(chat_stream("half", finish="content_filter"))), Unavailable, "filter"),
    ],
)
async def test_failures_are_named(serve, make, reply, error, words):
    with pytest.raises(error, match=words):
        await complete(make(serve(reply)), HI)


@pytest.mark.parametrize("limit", ["stream_idle_timeout_secs", "request_timeout_secs"])
async def test_a_stalled_stream_times_out(serve, make, limit):
    release = threading.Event()
    with pytest.raises(Unavailable, match=limit):
        await complete(
            make(serve(chat_stream(part for part in "ab" if part == "a" or release.wait(30))), **{limit: 0.2}), HI
        )
    release.set()


@pytest.mark.parametrize(("end", "words"), [(None, "cut short"), ("response.failed", "boom")])
async def test_a_responses_stream_must_complete(serve, make, end, words):
    provider = CompatibleProvider(base_url=serve(responses_stream("half", end)).url, api_style="responses")
    with pytest.raises(Unavailable, match=words):
        await complete(make(provider), HI)


def test_copilot_device_login(serve, monkeypatch):
    waits = []
    monkeypatch.setattr(copilot.time, "sleep", waits.append)
    device = {"device_code": "d", "user_code": "AB-CD", "verification_uri": "there", "interval": 1, "expires_in": 60}
    server = serve(
        device,
        {"error": "authorization_pending"},
        {"error": "slow_down"},
        {"access_token": "gho"},
        device,
        {"error": "access_denied"},
    )
    shown = []
    assert copilot.log_in(server.url, shown.append) == "gho" and waits == [1, 1, 6] and "AB-CD" in shown[0]
    assert server.received[1].body == {
        "client_id": copilot.CLIENT_ID,
        "device_code": "d",
        "grant_type": "urn:ietf:params:oauth:grant-type:device_code",
    }
    with pytest.raises(Unavailable, match="access_denied"):
        copilot.log_in(server.url, shown.append)


async def test_copilot_exchanges_renews_and_moves_to_responses(serve, make):
    issued = []

    def github(sent):
        if sent.path == "/copilot_internal/v2/token":
            if sent.headers["authorization"] != "Bearer gho":
                return Reply({"error_details": {"message": "no subscription"}}, 403)
            issued.append(f"t{len(issued)}")
            return {
                "token": issued[-1],
                "expires_at": time.time() + (30 if len(issued) == 1 else 999),
                "endpoints": {"api": server.url},
            }
        if sent.headers["authorization"] != f"Bearer {issued[-1]}" or "editor-version" not in sent.headers:
            return refusal(401)
        return responses_stream("ok") if sent.path == "/responses" else refusal(400, code="unsupported_api_for_model")

    server = serve(github)
    model = make(CopilotProvider(github_token="gho", api_url=server.url))
    assert [(await complete(model, HI))[0] for _ in range(2)] == ["ok", "ok"] and len(issued) == 2
    await complete(model, Request(HI.messages, follows_up=True))
    assert [each.headers["x-initiator"] for each in server.received[-2:]] == ["user", "agent"]
    issued.append("revoked early")
    assert (await complete(model, HI))[0] == "ok"
    with pytest.raises(Unavailable, match="no subscription"):
        await complete(make(CopilotProvider(github_token="other", api_url=server.url)), HI)


def jwt(**claims):
    return f"h.{base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.s"


class OpenAIAuth:
    """The issuer and the backend. Each refresh token works once, and the first access token is about to expire."""

    def __init__(self):
        self.challenge, self.polls, self.generation = None, 0, 0

    def tokens(self):
        self.generation += 1
        self.access = jwt(exp=time.time() + (10 if self.generation == 1 else 999))
        account = {"https://api.openai.com/auth": {"chatgpt_account_id": "acct"}}
        return {"id_token": jwt(**account), "access_token": self.access, "refresh_token": f"r{self.generation}"}

    def __call__(self, sent):
        body = sent.body
        if sent.path.endswith("/usercode"):
            return {"device_auth_id": "d", "usercode": "XY", "interval": "0"}
        if sent.path.endswith("/deviceauth/token"):
            self.polls += 1
            self.challenge = digest("v")
            return (
                Reply({}, [403, 404][self.polls - 1])
                if self.polls < 3
                else {"authorization_code": "c", "code_verifier": "v"}
            )
        if body.get("grant_type") == "authorization_code":
            is_form = "form" in sent.headers["content-type"]
            return (
                self.tokens()
                if is_form and body["code"] == "c" and digest(body["code_verifier"]) == self.challenge
                else refusal(400)
            )
        if body.get("grant_type") == "refresh_token":
            return (
                self.tokens()
                if body["refresh_token"] == f"r{self.generation}"
                else refusal(401, code="refresh_token_reused")
            )
        if sent.headers["authorization"] != f"Bearer {self.access}" or sent.headers["chatgpt-account-id"] != "acct":
            return refusal(401)
        if body["store"] or not body["stream"] or not body["instructions"] or "max_output_tokens" in body:
            return Reply({"detail": "bad body"}, 400)
        return responses_stream(body["reasoning"]["effort"])


def digest(verifier):
    return base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).decode().rstrip("=")


@pytest.mark.parametrize("use_device_code", [False, True])
async def test_codex_logs_in_and_never_spends_a_refresh_token_twice(serve, make, tmp_path, use_device_code):
    auth, callbacks = OpenAIAuth(), []
    server = serve(auth)
    provider = CodexProvider(auth_file=tmp_path / "auth.json", base_url=server.url, issuer=server.url)

    def browser(url):
        query = dict(parse_qsl(urlsplit(url).query))
        auth.challenge = query["code_challenge"]
        for state in ("forged", query["state"]):
            callbacks.append(
                httpx2.get(query["redirect_uri"], params={"code": "c", "state": state}, trust_env=False).status_code
            )

    visitor = []

    def show(text):
        if "authorize" in text:
            visitor.append(threading.Thread(target=browser, args=(text.split()[-1],)))
            visitor[0].start()

    codex.log_in(provider, show, use_device_code)
    for thread in visitor:
        thread.join()
    assert callbacks == ([] if use_device_code else [400, 200]) and provider.auth_file.stat().st_mode & 0o077 == 0
    spent = provider.auth_file.read_bytes()
    replies = await asyncio.gather(*(complete(make(provider, thinking_budget="max"), HI) for _ in range(6)))
    assert {text for text, _ in replies} == {"xhigh"} and auth.generation == 2
    provider.auth_file.write_bytes(spent)
    with pytest.raises(Unavailable, match=r"refresh_token_reused.*Log in again"):
        await complete(make(provider), HI)


async def test_a_model_that_thinks_unasked_gets_room_for_it(serve, make):
    service = serve(chat_stream([{"reasoning_content": "Hm"}], "length"), chat_stream("Title"), chat_stream("Next"))
    model, request = make(service), Request(HI.messages, max_tokens=16)
    assert [(await complete(model, request))[0] for _ in range(2)] == ["Title", "Next"]
    assert [each.body["max_tokens"] > 1000 for each in service.received] == [False, True, True]


async def test_a_refused_field_is_left_out_and_a_refused_schema_spoils_no_other(serve, make):
    faults = ["Unsupported parameter: 'stop'", "seed is not supported", "Invalid schema for response_format: anyOf"]
    service = serve(*(refusal(400, text) for text in faults), chat_stream("{}"), chat_stream("{}"))
    model = make(service)
    for schema in ({"anyOf": [object_schema({})]}, object_schema({})):
        await complete(model, Request(HI.messages, schema, stop=["x"], seed=1))
    sent = [each.body.keys() & {"stop", "seed", "response_format"} for each in service.received]
    assert sent[-2:] == [set(), {"response_format"}]
