"""The OpenAI-compatible routes as clients use them, on a scripted model. `test_real_model.py` has a local one."""

import threading

import numpy as np
import openai
import pytest

from tests.outside import step
from tests.process import by_meaning, until


def client_of(daemon, token=None):
    return openai.OpenAI(base_url=f"{daemon.url}/v1", api_key=token or daemon.token, max_retries=0)


class Chat:
    """It sends the whole history each time, as a chat app does."""

    def __init__(self, daemon, stream=False):
        self.client, self.stream, self.messages = client_of(daemon), stream, [{"role": "system", "content": "Be nice."}]

    def say(self, text):
        self.messages.append({"role": "user", "content": text})
        reply = self.client.chat.completions.create(model="daat-locus", messages=self.messages, stream=self.stream)
        parts = [each.choices[0].delta for each in reply] if self.stream else [reply.choices[0].message]
        self.messages.append({"role": "assistant", "content": "".join(part.content or "" for part in parts)})
        return self.messages[-1]["content"]


@pytest.mark.parametrize("stream", [False, True])
def test_the_agent_is_a_model_and_an_approval_is_a_question(own_daemon, model, stream):
    daemon = own_daemon()
    chats = {name: Chat(daemon, stream) for name in ("a.txt", "b.txt")}
    for name, chat in chats.items():
        model.plan(step("write", path=name, text="hello"))
        question = chat.say("write a greeting")
        assert "+hello" in question and "not been done" in question and not (daemon.workspace / name).exists()
    for unclear in ("yes, but shorter", "ok?", "what is it for"):
        assert "+hello" in chats["a.txt"].say(unclear) and not any(daemon.workspace.iterdir())
    assert "a.txt" in chats["a.txt"].say("Sure, go ahead!")
    chats["b.txt"].say("no")
    assert [path.name for path in daemon.workspace.iterdir()] == ["a.txt"]

    model.answers.append(["You are ", "welcome."])
    assert chats["a.txt"].say("thanks") == "You are welcome."
    assert len(daemon.get("/api/sessions")["sessions"]) == 2, "a follow-up stays in its conversation"
    del chats["b.txt"].messages[-2:]
    with pytest.raises(openai.BadRequestError, match="already answered"):
        chats["b.txt"].say("yes")


def test_an_app_that_hangs_up_stops_the_agents_turn(own_daemon, model):
    daemon, release = own_daemon(), threading.Event()
    model.answers.append(part for part in ["Late."] if release.wait(30))
    with pytest.raises(openai.APITimeoutError):
        client_of(daemon).chat.completions.create(
            model="daat-locus", messages=[{"role": "user", "content": "hi"}], timeout=2
        )
    session = daemon.get("/api/sessions")["sessions"][0]["id"]
    until(lambda: daemon.events(session)[-1].get("status") == "cancelled")
    release.set()


def test_an_inference_token_does_not_reach_the_agent(daemon):
    client = client_of(daemon, daemon.post("/api/tokens", name="lamp", scope="inference")["token"])
    assert "daat-locus" in [each.id for each in client_of(daemon).models.list()]
    assert "daat-locus" not in [each.id for each in client.models.list()]
    with pytest.raises(openai.PermissionDeniedError):
        client.chat.completions.create(model="daat-locus", messages=[{"role": "user", "content": "hi"}])


def test_the_model_sees_the_schema_and_the_responses_api_is_refused_by_name(daemon, model):
    model.answers.append('{"age": 31}')
    shape = {
        "type": "json_schema",
        "json_schema": {"name": "p", "schema": {"properties": {"age": {"description": "Years"}}}},
    }
    client_of(daemon).chat.completions.create(
        model="scripted", messages=[{"role": "user", "content": "Ann"}], response_format=shape
    )
    assert "Years" in model.prompts()[-1]
    with pytest.raises(openai.BadRequestError, match="chat completions"):
        client_of(daemon).responses.create(model="scripted", input="hi")


def test_only_an_allowed_origin_may_call_from_a_page(own_daemon):
    daemon, allow = own_daemon({"daemon": {"allowed_origins": ["https://chat.example"]}}), "access-control-allow-origin"

    def preflight(origin, path="/v1/chat/completions"):
        headers = {"Origin": origin, "Authorization": "", "Access-Control-Request-Headers": "authorization,x-a"}
        return daemon.http.options(path, headers=headers)

    allowed = preflight("https://chat.example")
    assert (allowed.status_code, allowed.headers["access-control-allow-headers"]) == (204, "authorization,x-a")
    assert "access-control-allow-credentials" not in allowed.headers
    assert allow not in preflight("https://other.example").headers
    assert allow not in preflight("https://chat.example", "/api/sessions").headers
    refused = daemon.http.get("/v1/models", headers={"Origin": "https://chat.example", "Authorization": ""})
    assert (refused.status_code, refused.headers[allow]) == (401, "https://chat.example")


def test_embeddings_cover_the_whole_of_each_text(own_daemon):
    client, filler = client_of(own_daemon(by_meaning())), "The committee met and approved the minutes. " * 20
    texts = ["a small dog", "ein kleiner Hund", "tax return", filler, filler + "A puppy barked at a dog. " * 30, ""]
    vectors = np.array([each.embedding for each in client.embeddings.create(model="any", input=texts).data])
    likeness = vectors @ vectors[0]
    assert likeness[1] > 0.8 > likeness[2] and likeness[4] > likeness[3] + 0.1
    with pytest.raises(openai.BadRequestError, match="token numbers"):
        client.embeddings.create(model="any", input=[[1, 2]])
    plain = client.embeddings.create(model="any", input=texts[0], encoding_format="float")
    assert np.allclose(plain.data[0].embedding, vectors[0], atol=0.01) and plain.usage.prompt_tokens > 3
