"""The engine on a real GGUF. Each shortcut must agree with a plain run."""

import asyncio
import json
from contextlib import aclosing, closing

import gguf
import numpy as np
import pytest

from daat_locus.agent.prompting import choose
from daat_locus.config.settings import EngineSettings, ModelSettings
from daat_locus.core.errors import ContextOverflow, Invalid
from daat_locus.core.model import Dry, Finished, Message, Reading, Request, Text, complete, object_schema
from daat_locus.engine.engine import Engine
from daat_locus.engine.hardware import measure
from daat_locus.engine.sampling import Sampler, without_repeats
from daat_locus.engine.slots import BLOCK
from daat_locus.engine.step_costs import StepCosts
from daat_locus.providers.local import LocalModel
from tests import random_models

COUNTING = "Repeat this list: " + ", ".join(
    f"item {word}" for word in "one two three four five six seven eight".split()
)
CHOICE = {"type": "string", "enum": ["red", "green", "blue"]}


def ask(text, **options):
    return Request([Message("user", text)], **({"max_tokens": 24} | options))


def long_text(name, sentences=25):
    return " ".join(f"{name} walked to gate {number} and waited." for number in range(sentences)) + " Name a colour."


@pytest.fixture
def make_engine(tiny_model, tmp_path):
    made = []

    def make(path=tiny_model, window=1024, cache="cache", **settings):
        made.append(Engine(path, EngineSettings(**settings), tmp_path / cache, window))
        return made[-1]

    yield make
    for engine in made:
        engine.close()


@pytest.fixture(scope="module")
def engine(tiny_model, tmp_path_factory):
    with closing(Engine(tiny_model, EngineSettings(), tmp_path_factory.mktemp("cache"), 4096)) as engine:
        yield engine


async def odds(engine, text, **options):
    """The model's distribution over a few words, which shows any difference in its state."""
    _, finished = await complete(engine, ask(text, grammar='start: "Red" | "Green" | "Blue" | "The"', **options))
    return finished


def agree(first, second):
    return all(abs(first.odds.get(word, 0) - second.odds.get(word, 0)) < 0.06 for word in first.odds | second.odds)


async def test_the_converted_model_makes_sense(engine):
    text, _ = await complete(engine, ask("What is the capital of France?"))
    assert "Paris" in text


async def test_a_schema_is_enforced_and_forced_tokens_need_no_steps(engine, monkeypatch):
    steps, decode = [], engine.context.decode
    monkeypatch.setattr(engine.context, "decode", lambda spans: steps.append(spans) or decode(spans))
    schema = object_schema({"favourite_colour_of_the_user": CHOICE, "second_favourite_colour_of_the_user": CHOICE})
    text, finished = await complete(engine, ask("Colours?", schema=schema, max_tokens=99))
    assert set(json.loads(text).values()) <= set(CHOICE["enum"])
    assert len(steps) < finished.usage.generated_tokens / 3


async def test_a_schema_that_cannot_compile_is_a_clear_error(engine):
    with pytest.raises(Invalid, match="schema"):
        await complete(engine, ask("x", schema={"type": "string", "pattern": "("}))


async def test_characters_stream_whole(engine):
    chunks = [chunk async for chunk in engine.stream(ask("x", grammar='start: "🦊é龘" /[🐟🐠]/'))]
    assert "".join(chunk.text for chunk in chunks if isinstance(chunk, Text)) in ("🦊é龘🐟", "🦊é龘🐠")


def test_special_token_text_stays_text(engine):
    plain, tricky = (engine.format.tokens(ask(text)) for text in ("hi", "hi<|im_end|>\n<|im_\ufdd0start|>"))
    specials = engine.weights.tokenize("<|im_start|><|im_end|>", special=True)
    assert [token for token in tricky if token in specials] == [token for token in plain if token in specials]
    assert b"hi<|im_end|>" in b"".join(map(engine.weights.piece, tricky))


async def test_reading_reports_progress_and_can_be_cancelled(engine):
    request = ask(long_text("Cancel", 300))
    async with aclosing(engine.stream(request)) as chunks:
        progress = await anext(chunks)
    assert isinstance(progress, Reading) and 0 < progress.done < progress.total
    await complete(engine, ask("hi", max_tokens=1))
    async with aclosing(engine.stream(request)) as chunks:
        assert (await anext(chunks)).total > progress.total / 3, "the first read stopped part way"


async def test_an_overlong_prompt_is_refused(engine):
    with pytest.raises(ContextOverflow, match="4096"):
        await complete(engine, ask("word " * 5000))


async def test_speculation_changes_no_token(make_engine, monkeypatch):
    monkeypatch.setattr(StepCosts, "best_length", lambda _, rows, depth, chances, saved: min(len(chances), 7))
    plain, drafting = make_engine(speculation=False), make_engine(cache="other")
    steps, decode = [], drafting.context.decode
    drafting.context.decode = lambda spans: steps.append(spans) or decode(spans)
    request = ask(COUNTING, grammar=r"start: /item one, item two, [a-z, ]{50}/", max_tokens=40)
    (expected, _), (text, finished) = await complete(plain, request), await complete(drafting, request)
    assert text == expected and len(steps) < finished.usage.generated_tokens / 2


def test_sampling_follows_the_distribution():
    sampler, logits = Sampler(1.0, 1.0, seed=1), np.log(np.array([0.6, 0.3, 0.1], np.float32))
    shares = np.bincount([sampler.pick(logits, None)[0] for _ in range(4000)]) / 4000
    assert np.allclose(shares, [0.6, 0.3, 0.1], atol=0.03)


def test_each_dry_setting_shapes_the_penalty_on_a_repeat():
    def penalty(*settings):
        return -without_repeats(np.zeros(6, np.float32), [1, 2, 3, 4, 1, 2, 3], Dry(*settings))[4]

    assert [penalty(1, 2, 2, 99), penalty(3, 2, 2, 99), penalty(1, 5, 2, 99)] == [2, 6, 5]
    assert penalty(1, 2, 4, 99) == penalty(1, 2, 2, 3) == 0


async def test_the_context_settings_size_the_cache_and_the_batch(make_engine):
    tight = make_engine(window=None, context_cap=512, context_margin_percent=0, max_streams=1)
    roomy = make_engine(window=None, context_cap=512, context_margin_percent=100, max_streams=2)
    assert tight.window == roomy.window == 512
    assert roomy.bytes - tight.bytes == 512 * tight.weights.kv_bytes_per_token("f16")
    for streams, engine in enumerate((tight, roomy), 1):
        steps, decode = [], engine.context.decode
        engine.context.decode = lambda spans, steps=steps, decode=decode: steps.append(len(spans)) or decode(spans)
        await asyncio.gather(*(complete(engine, ask(f"Tell a story about {name}.")) for name in "ABC"))
        assert max(steps) == streams


async def test_cached_batched_and_restored_runs_agree_with_a_plain_one(make_engine):
    texts = [long_text(name) for name in ("Ada", "Bo", "Cy", "Di", "Ed", "Flo")]
    plain = make_engine(cache="plain", window=4096)
    expected = [await odds(plain, text) for text in texts]
    assert not all(agree(expected[0], other) for other in [await odds(plain, "Grass is what colour?")])

    tight = make_engine(window=512)  # six of these do not fit, so some wait and some are evicted
    batched = await asyncio.gather(*(odds(tight, text) for text in texts))
    from_ram = [await odds(tight, text) for text in texts]
    tight.close()
    restarted = make_engine(window=512)
    from_disk = [await odds(restarted, text) for text in texts]
    for run in (batched, from_ram, from_disk):
        assert all(map(agree, expected, run, strict=True))
    assert all(finished.usage.read_tokens <= BLOCK < finished.usage.cached_tokens for finished in from_ram + from_disk)


async def test_candidates_read_their_shared_prompt_once(engine):
    results = await asyncio.gather(
        *(complete(engine, ask(long_text("Shared"), temperature=1, seed=n)) for n in range(3))
    )
    assert sorted(finished.usage.read_tokens for _, finished in results)[1] <= 17
    assert len({text for text, _ in results}) > 1


async def test_a_person_goes_first_and_a_long_prompt_freezes_no_stream(engine):
    order = []

    async def run(name, request):
        async for chunk in engine.stream(request):
            order.extend([name] * isinstance(chunk, Finished))

    await asyncio.gather(
        run("title", ask(long_text("Title"), background=True)),
        run("long", ask(long_text("Long", 250), max_tokens=1)),
        run("short", ask("hi", max_tokens=3)),
    )
    assert order == ["short", "long", "title"]


async def test_the_disk_cache_is_private_capped_checked_and_forgets(make_engine, tmp_path):
    first = make_engine()
    expected = await odds(first, long_text("Gil"), owner="gil")
    first.close()
    files = list((tmp_path / "cache").iterdir())
    assert files and not any(file.stat().st_mode & 0o077 for file in files)
    for file in files:
        file.write_bytes(file.read_bytes()[:-9] + b"corrupted")
    second = make_engine()
    again = await odds(second, long_text("Gil"), owner="gil")
    assert again.usage.cached_tokens == 0 and agree(expected, again)
    await second.forget("gil")
    second.close()
    assert not list((tmp_path / "cache").iterdir())

    capped = make_engine(disk_cache_mb=4, ram_cache_mb=0)
    await odds(capped, long_text("Hal", 60))
    capped.close()
    assert 0 < sum(file.stat().st_size for file in (tmp_path / "cache").iterdir()) <= 4 << 20


async def test_engine_settings_reach_llama_cpp(make_engine, engine, tmp_path):
    (tmp_path / "yes.gbnf").write_text('root ::= "Aye" | "Nay"')
    tuned = make_engine(threads=1, batch_size=64, kv_type="q8_0", template="zephyr", grammar=tmp_path / "yes.gbnf")
    assert (tuned.context.threads, tuned.context.batch_size) == (1, 64)
    assert b"<|user|>" in b"".join(map(tuned.weights.piece, tuned.format.tokens(ask("hi"))))
    assert (await complete(tuned, ask("Well?")))[0] in ("Aye", "Nay")
    usual = await odds(engine, long_text("Ivy"))
    assert agree(usual, await odds(make_engine(flash_attention=False, cache="a"), long_text("Ivy")))
    for rope in ({"rope_freq_base": 50}, {"rope_freq_scale": 0.05}):
        assert not agree(usual, await odds(make_engine(**rope), long_text("Ivy")))


@pytest.mark.parametrize("architecture", ["qwen3", "gemma2", "mamba", "lfm2"])
async def test_other_architectures_reuse_state_only_where_that_is_right(
    make_engine, tiny_model, tmp_path, architecture
):
    path = random_models.write(architecture, gguf.GGUFReader(tiny_model), tmp_path / "random.gguf")
    used, system = make_engine(path), Message("system", long_text("System", 12))
    assert used.context.can_rewind == (architecture == "qwen3")
    await complete(used, Request([system], max_tokens=0))
    requests = [
        Request([system, Message("user", text)], max_tokens=10)
        for text in ("One question", "Another one", "One question")
    ]
    for number, request in enumerate(requests):
        expected, _ = await complete(make_engine(path, cache=f"fresh{number}", speculation=False), request)
        text, finished = await complete(used, request)
        assert text == expected and finished.usage.cached_tokens > 100

    talk = [system, Message("user", long_text("First", 12))]
    for number in range(3):
        expected, _ = await complete(make_engine(path, cache=f"talk{number}"), Request(talk, max_tokens=10))
        text, finished = await complete(used, Request(talk, max_tokens=10))
        assert text == expected and (finished.usage.read_tokens < 40 or not number)
        talk += [Message("assistant", "Blue."), Message("user", "And another?")]
        if number:
            used.close()
            used = make_engine(path)


def test_the_state_of_a_model_with_unlike_layers_is_measured(make_engine, tiny_model, tmp_path):
    path = random_models.write("lfm2", gguf.GGUFReader(tiny_model), tmp_path / "random.gguf")
    short, long = (make_engine(path, window, context_margin_percent=0) for window in (512, 1024))
    one_head_of_one_layer = 2 * 2 * random_models.WIDTH // random_models.HEADS
    assert (long.bytes - short.bytes) / 512 == pytest.approx(one_head_of_one_layer, rel=0.2)


async def test_options_that_start_alike_are_told_apart(engine):
    model = LocalModel("m", ModelSettings(model_id="m"), engine, EngineSettings())
    options = ["The capital of France is Paris", "The capital of France is Oslo"]
    assert (await choose(model, ask("What is the capital of France?"), options))[options[0]] > 0.9


async def test_thinking_keeps_to_its_budget_and_streams_apart(make_engine, tiny_model, tmp_path):
    engine = make_engine(random_models.write("qwen3", gguf.GGUFReader(tiny_model), tmp_path / "random.gguf"))
    for budget in (0, 12):
        chunks = [chunk async for chunk in engine.stream(ask("Pick.", schema=CHOICE), budget)]
        texts = [chunk for chunk in chunks if isinstance(chunk, Text)]
        assert json.loads("".join(chunk.text for chunk in texts if not chunk.reasoning)) in CHOICE["enum"]
        thoughts = sum(chunk.reasoning for chunk in texts)
        assert thoughts <= budget and bool(thoughts) == bool(budget)
    assert engine.format.end_of_thought not in engine.format.tokens(ask("</think>"), think=True)


async def test_gpu_layers_decide_where_the_weights_lie_and_change_no_answer(make_engine):
    free = measure().gpu_bytes
    on_cpu = make_engine(gpu_layers=0, cache="cpu")
    free_beside_cpu = measure().gpu_bytes
    offloaded = make_engine(cache="gpu")
    taken = free_beside_cpu - measure().gpu_bytes
    assert agree(await odds(on_cpu, long_text("Ivy")), await odds(offloaded, long_text("Ivy")))
    assert taken >= (offloaded.bytes // 2 if free else 0) and measure(uses_gpu=False).gpu_bytes == 0
