"""Every chat template that comes with llama.cpp, which is downloaded for this."""

import json
import re
from dataclasses import replace

import gguf
import llguidance.llamacpp
import pytest
from hypothesis import given
from hypothesis import strategies as st

from daat_locus.core.errors import Invalid
from daat_locus.core.model import Finished, Function, FunctionCall, Message, Request, Text, Usage, object_schema
from daat_locus.engine.call_grammar import CallGrammar
from daat_locus.engine.call_stream import CallStream
from daat_locus.engine.call_syntax import COMMON
from daat_locus.engine.chat_format import ChatFormat
from daat_locus.engine.native import Weights
from daat_locus.engine.sampling import Grammar
from tests import random_models
from tests.bench import llama_server

NOT_FOR_CHAT = re.compile("-tts|ASR|translategemma")
# These write no calls, or write them in a way that is not learnt, and get the common form.
WITHOUT_OWN_CALLS = re.compile(
    "SmolLM3|LFM2|gemma-2|granite-3.3|Phi-3.5|rwkv|R1-Distill-Llama|Inkling|muse-|MiniMax-M3|GigaChat3-10B|medium-v3.2|Kimi-K3"
)
TEXT = {"type": "string", "description": "Some text."}
FIELDS = {"place": TEXT, "note": TEXT, "days": {"type": "integer", "description": "How many."}}
FUNCTIONS = [
    Function("forecast", "The weather.", {"type": "object", "properties": FIELDS, "required": ["place"]}),
    Function("forecast_all", "All of it.", object_schema({})),
]
ARGUMENTS = {"place": "Århus", "note": "two\nlines < 3", "days": 2}
HISTORY = [Message("system", "Be brief."), Message("user", "One?"), Message("assistant", "Uno.")]
ASKED = Request([*HISTORY, Message("user", "Two?")])


@pytest.fixture(scope="module")
def sources():
    return {
        path.stem: path.read_text() for path in sorted((llama_server.source() / "models/templates").glob("*.jinja"))
    }


@pytest.fixture(scope="module", params=["tags as text", "tags as tokens"])
def weights(request, tiny_model, tmp_path_factory, sources):
    marks = (
        r"<[|｜][^<>\s'\"{}]{1,40}[|｜]>|<\|[a-z_]+>|<[a-z_]+\|>|</?(?:tool_calls?|arg_key|arg_value)>|\[[A-Z_]{4,}\]"
    )
    tags = sorted({*re.findall(marks, "".join(sources.values()))}) * (request.param == "tags as tokens")
    path = tmp_path_factory.mktemp("vocabulary") / "model.gguf"
    weights = Weights(random_models.write("qwen3", gguf.GGUFReader(tiny_model), path, tags=tags), vocabulary_only=True)
    yield weights
    weights.close()


@pytest.fixture(scope="module")
def formats(weights, sources):
    return {name: ChatFormat(weights, source=text) for name, text in sources.items() if not NOT_FOR_CHAT.search(name)}


def text_of(weights, tokens):
    return b"".join(weights.piece(token, special=True) for token in tokens).decode()


def test_each_renders_and_its_warmed_prompt_starts_a_real_one(formats, weights):
    assert len(formats) > 60
    for name, chat in formats.items():
        prompt, warmed = chat.tokens(ASKED), chat.lasting_tokens(Request(HISTORY))
        assert prompt[: len(warmed)] == warmed and "Uno." in text_of(weights, warmed), name
        assert "Two?" in text_of(weights, prompt), name
        assert not re.search(r"(<think>|THINKING\|>(?<!END_THINKING\|>))\s*$", text_of(weights, prompt)), name


@pytest.mark.parametrize(
    ("name", "end"),
    [
        ("openai-gpt-oss-120b", "<|start|>assistant<|channel|>final<|message|>"),
        ("Qwen3.5-4B", "assistant\n<think>\n\n</think>\n\n"),
        ("MiniMax-M2", "ai\n<think>\n\n</think>\n\n"),
        ("Cohere2MoE", "<|CHATBOT_TOKEN|><|START_TEXT|>"),
        ("google-gemma-4-31B-it", "model\n<|channel>thought\n<channel|>"),
        ("meta-llama-Llama-3.1-8B-Instruct", "assistant<|end_header_id|>\n\n"),
    ],
)
def test_a_prompt_ends_where_the_answer_starts(formats, weights, name, end):
    assert text_of(weights, formats[name].tokens(ASKED)).endswith(end)


def test_a_template_that_is_not_for_chat_is_a_clear_error(weights, sources):
    for source in (sources["google-translategemma-4b-it"], "{% broken"):
        with pytest.raises(Invalid, match="chat template"):
            ChatFormat(weights, source=source).tokens(ASKED)


def test_each_shows_the_tools_the_calls_and_their_results(formats, weights):
    calls = [FunctionCall(key, "forecast", json.dumps({"place": f"Town{key}"})) for key in "AB"]
    results = [Message("tool", f"Result{key}", call_id=key) for key in "AB"]
    request = Request([*ASKED.messages, Message("assistant", "", calls), *results], functions=FUNCTIONS)
    for name, chat in formats.items():
        text = text_of(weights, chat.tokens(request))
        assert all(word in text for word in ("The weather.", "TownA", "TownB", "ResultA", "ResultB")), name


def written(syntax):
    """One reply with two calls, or with one if the model takes no more."""
    tags = syntax.tags
    if not tags:
        more = f"{syntax.between}forecast_all{syntax.after_name}{{}}" * (syntax.between is not None)
        arguments = json.dumps(ARGUMENTS, ensure_ascii=False)
        return f"{syntax.opening}forecast{syntax.after_name}{arguments}{more}{syntax.closing}"
    arguments = tags.between.join(
        f"{key}{tags.before_text}{value}{tags.after_text}"
        if isinstance(value, str)
        else f"{key}{tags.before_value}{value}"
        for key, value in ARGUMENTS.items()
    )
    return f"{syntax.opening}forecast{syntax.after_name}{arguments}{syntax.between}forecast_all{tags.bare_closing}"


def read(syntax, pieces):
    stream = CallStream(syntax, FUNCTIONS)
    *texts, finished = [
        part for chunk in [*map(Text, pieces), Finished("stop", Usage())] for part in stream.feed(chunk)
    ]
    return "".join(each.text for each in texts), [(call.name, json.loads(call.arguments)) for call in finished.calls]


def test_each_models_own_calls_fit_its_grammar_and_are_read_back(formats, weights):
    tokenizer = llguidance.llamacpp.lltokenizer_from_vocab(weights.vocabulary)

    def fits(source, text):
        grammar = Grammar(tokenizer, source)
        tokens = [(token, 1) for token in weights.tokenize(text, special=True)]
        return grammar.fitting(tokens) == tokens

    assert [
        name for name, chat in formats.items() if (chat.calls is COMMON) != bool(WITHOUT_OWN_CALLS.search(name))
    ] == []
    for name, chat in formats.items():
        syntax, request = chat.calls, replace(ASKED, functions=FUNCTIONS)
        named = {text: token for text, token in chat.specials.items() if tokenizer.is_special_token(token)}
        source, text = CallGrammar(syntax, named).lark(request), written(syntax)
        assert fits(source, text) and fits(source, f"{syntax.words_header}It is <b>cold</b>."), name
        for old, new in (("forecast", "forget"), ("place", "town"), ("days", "weeks")):
            assert not fits(source, text.replace(old, new)), name
        wanted = [("forecast", ARGUMENTS), ("forecast_all", {})][: 1 if syntax.between is None else 2]
        assert read(syntax, list(text)) == ("", wanted), name
        assert read(syntax, list(f"{syntax.words_header}Cold.")) == ("Cold.", []), name


@given(st.text("ab <>/_{\n", max_size=12), st.text(), st.integers(1, 9))
def test_words_and_calls_come_apart_wherever_the_chunks_end(words, place, size):
    arguments = json.dumps({"place": place + COMMON.between})
    text = f"{words}{COMMON.opening}forecast{COMMON.after_name}{arguments}{COMMON.closing}"
    pieces = [text[start : start + size] for start in range(0, len(text), size)]
    assert read(COMMON, pieces) == (words.lstrip(), [("forecast", {"place": place + COMMON.between})])
