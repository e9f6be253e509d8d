"""The whole daemon on SmolLM2-135M. It is too small to be right, so these tests are about mechanics."""

import json
import os
import re
import subprocess
import sys

import openai
import pytest
from playwright.sync_api import expect

from daat_locus.core.model import object_schema
from tests.browser import chromium, log_in, new_context
from tests.conftest import needs
from tests.generated import ROOT
from tests.process import DaemonProcess, local_model
from tests.test_docs import blocks

HELLO = [{"role": "user", "content": "What is the capital of France?"}]
CITY = object_schema({"city": {"type": "string", "maxLength": 20}})
WEATHER = {
    "type": "function",
    "function": {
        "name": "get_weather",
        "parameters": object_schema({"where": {"$ref": "#/$defs/place"}}) | {"$defs": {"place": CITY}},
    },
}


@pytest.fixture(scope="module")
def local(tiny_model, tmp_path_factory):
    config = local_model(tiny_model, max_completion_tokens=60)
    config["models"]["same"] = config["models"]["local"]
    folder = tmp_path_factory.mktemp("local")
    with DaemonProcess(folder, config | {"efficient_model": "same"}, HOME=str(folder)) as daemon:
        yield daemon


@pytest.fixture
def client(local):
    return openai.OpenAI(base_url=f"{local.url}/v1", api_key=local.token, max_retries=0)


def first_usages(daemon, session, kind):
    """Of the first event of this kind in each turn."""
    return [
        *{event["turn"]: event["usage"] for event in reversed(daemon.events(session)) if event["type"] == kind}.values()
    ][::-1]


def test_a_follow_up_of_the_same_intent_does_not_read_the_history_again(local, model, tiny_model, tmp_path):
    # The tiny model's own intent is little better than chance.
    config = model.config() | {"main_model": "local", "intent": {"model": "scripted"}}
    config["models"] |= local_model(tiny_model, max_completion_tokens=20)["models"]
    with DaemonProcess(tmp_path, config, local.folder / "cache", HOME=str(tmp_path)) as daemon:
        session = daemon.session()
        for text in ("I have long been wondering, " * 40 + "why do bees swarm?", "And wasps?"):
            daemon.say(session, text, dry_run=True)
        first, second = first_usages(daemon, session, "plan_made")
    assert second["cached_tokens"] > first["cached_tokens"] + 200 and second["read_tokens"] < 100


def test_a_restart_reads_no_stable_prompt_again_and_keeps_history(local):
    session = local.session()
    before = local.say(session, "Who painted the Mona Lisa?")
    local.stop()
    assert local.start().get(f"/api/sessions/{session}/turns")["turns"] == [before]
    local.say(session := local.session(), "Who painted the Night Watch?")
    assert all(first_usages(local, session, kind)[0]["read_tokens"] < 120 for kind in ("intent_chosen", "plan_made"))


def test_a_person_uploads_asks_and_reads_the_answer_in_a_browser(local):
    with chromium(needs("chromium")) as browser:
        page = log_in(new_context(browser, local).new_page(), local)
        page.set_input_files("#picker", {"name": "hours.txt", "mimeType": "text/plain", "buffer": b"We open at 9."})
        expect(page.locator("#message")).to_have_value("hours.txt ")
        page.fill("#message", "/plan When do we open, by hours.txt?")
        page.press("#message", "Enter")
        page.locator(".workings summary").click(timeout=300_000)
        expect(page.locator(".timing")).to_contain_text(re.compile(r"[1-9]\d* generated"))
        expect(page.locator(".answer")).not_to_be_empty()


def test_chat_completions_stream_and_count(client):
    assert [model.id for model in client.models.list()] == ["local", "same", "daat-locus"]
    whole = client.chat.completions.create(model="local", messages=HELLO, max_tokens=12)
    chunks = list(
        client.chat.completions.create(
            model="same", messages=HELLO, max_tokens=12, stream=True, stream_options={"include_usage": True}
        )
    )
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks[:-1]) == whole.choices[0].message.content
    assert "Paris" in whole.choices[0].message.content
    usage = chunks[-1].usage
    assert usage.prompt_tokens_details.cached_tokens == usage.prompt_tokens - 1, "two keys for one file share a model"


def test_stop_seed_and_length(client):
    def text(**options):
        choice = client.chat.completions.create(model="local", messages=HELLO, **options).choices[0]
        return choice.message.content, choice.finish_reason

    assert text(stop=["ance i"]) == ("The capital of Fr", "stop")
    assert text(max_completion_tokens=2) == ("The capital", "length")
    sampled = [text(temperature=2, seed=seed, max_tokens=8) for seed in (5, 5, 6)]
    assert sampled[0] == sampled[1] != sampled[2]


def test_response_format_is_enforced(client):
    shape = {"type": "json_schema", "json_schema": {"name": "city", "schema": CITY}}
    reply = client.chat.completions.create(model="local", messages=HELLO, response_format=shape)
    assert list(json.loads(reply.choices[0].message.content)) == ["city"]


@pytest.mark.parametrize("choice", ["required", {"type": "function", "function": {"name": "get_weather"}}])
def test_tool_calls_are_valid_though_the_template_knows_no_tools(client, choice):
    options = {"tools": [WEATHER], "tool_choice": choice, "parallel_tool_calls": False}
    with client.chat.completions.stream(model="local", messages=HELLO, **options) as stream:
        reply = stream.get_final_completion().choices[0]
    call = reply.message.tool_calls[0]
    assert (reply.finish_reason, call.function.name) == ("tool_calls", "get_weather")
    assert list(json.loads(call.function.arguments)["where"]) == ["city"]
    result = {"role": "tool", "tool_call_id": call.id, "content": "Sunny"}
    messages = [*HELLO, {"role": "assistant", "tool_calls": [call.model_dump()]}, result]
    assert (
        client.chat.completions.create(model="local", messages=messages, tools=[WEATHER], tool_choice="none")
        .choices[0]
        .message.content
    )


def test_an_odd_schema_spoils_no_request(client):
    odd = [
        {"type": "array", "uniqueItems": True},
        {"not": {}},
        {"$ref": "#/nowhere"},
        {"pattern": "("},
        {"type": "str"},
    ]
    tools = [
        {"type": "function", "function": {"name": f"odd{n}", "parameters": {"properties": {"a": schema}}}}
        for n, schema in enumerate(odd)
    ]
    options = {"model": "local", "messages": HELLO, "tools": [WEATHER, *tools], "max_tokens": 4}
    assert client.chat.completions.create(**options).usage.completion_tokens


def test_the_older_form_of_tools_works(client):
    options = {"model": "local", "functions": [WEATHER["function"]]}
    reply = client.chat.completions.create(**options, messages=HELLO, function_call={"name": "get_weather"}).choices[0]
    assert (reply.finish_reason, reply.message.function_call.name) == ("function_call", "get_weather")
    result = {"role": "function", "name": "get_weather", "content": "Sunny"}
    messages = [*HELLO, reply.message.model_dump(), result]
    assert client.chat.completions.create(**options, messages=messages, function_call="none").choices[0].message.content


def test_n_and_the_penalties_are_honoured(client):
    def texts(**options):
        messages = [{"role": "user", "content": "Repeat this: cat cat cat cat cat cat cat cat cat cat cat cat"}]
        reply = client.chat.completions.create(model="local", messages=messages, max_tokens=24, **options)
        return [choice.message.content for choice in reply.choices]

    assert len(set(texts(n=3, temperature=2, seed=1))) == 3
    assert texts(frequency_penalty=2)[0].count("cat") < texts(frequency_penalty=-2)[0].count("cat")
    assert texts(presence_penalty=2) != texts(presence_penalty=-2)


def test_errors_have_openais_shapes(client, local):
    for error, code, options in [
        (openai.NotFoundError, "model_not_found", {"model": "nope", "messages": HELLO}),
        (openai.BadRequestError, "invalid", {"model": "local", "messages": []}),
        (
            openai.BadRequestError,
            "context_length_exceeded",
            {"model": "local", "stream": True, "messages": [{"role": "user", "content": "a " * 9000}]},
        ),
    ]:
        with pytest.raises(error) as caught:
            client.chat.completions.create(**options)
        assert caught.value.code == code
    with pytest.raises(openai.AuthenticationError):
        client.with_options(api_key="wrong").models.list()


def test_the_api_examples_run(local):
    page, variables = ROOT / "docs" / "api.md", {"DAAT_LOCUS_URL": local.url, "DAAT_LOCUS_TOKEN": local.token}
    programs = [["bash", "-ec", text] for text in blocks(page, "bash")]
    programs += [[sys.executable, "-c", text] for text in blocks(page, "python")]
    outputs = [subprocess.check_output(program, env=os.environ | variables, text=True) for program in programs]
    assert len(outputs) == 3 and all(output.strip() for output in outputs)
