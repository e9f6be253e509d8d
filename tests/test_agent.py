"""The agent's prompts, grammar and code checks."""

import json
from types import SimpleNamespace

import pytest
from llguidance import LLMatcher
from llguidance.llamacpp import lltokenizer_from_vocab

from daat_locus import tools
from daat_locus.agent import context, sources
from daat_locus.agent.conversation import Conversation
from daat_locus.agent.notation import Written
from daat_locus.agent.options import Options, for_move
from daat_locus.config.settings import ModelSettings
from daat_locus.core import events as e
from daat_locus.core.model import Request
from daat_locus.core.plan import Step, Survey
from daat_locus.core.turn import Turn
from daat_locus.engine.native import Weights
from daat_locus.providers.profiles import profile_of
from daat_locus.search import files
from daat_locus.search.index import rank
from daat_locus.tools.catalogue import built_in_tools

SMALL = SimpleNamespace(profile=profile_of("small", ModelSettings(model_id="x"), 8192, small=True, local=True))
NEW_TOOL = '''
from daat_locus.core.tool import Arguments, Effect, Example, ToolResult, tool


class Dice(Arguments):
    sides: int


@tool(Effect.READS, examples=[Example("calculate", "", "throw one", ["roll(6)", "4", "Answer: 4"])])
async def roll(args: Dice) -> ToolResult:
    """Throw a die."""
    return ToolResult("1")
'''


@pytest.fixture(scope="module")
def allows(tiny_model):
    weights = Weights(tiny_model, vocabulary_only=True)
    tokenizer = lltokenizer_from_vocab(weights.vocabulary)

    def allows(known, text, has_acted=True):
        options = Options(list(known.values()), has_acted=has_acted, thinks=text.startswith("Thought"))
        grammar = Written(known).constrain(Request([]), options).grammar
        matcher = LLMatcher(tokenizer, grammar, log_level=0)
        return matcher.consume_tokens(tokenizer.tokenize_str(text)) and matcher.is_accepting()

    yield allows
    weights.close()


def test_a_new_tool_is_one_definition_and_a_small_model_is_offered_it(tmp_path, monkeypatch, allows):
    assert not allows(built_in_tools(), "roll(20)")
    (tmp_path / "dice.py").write_text(NEW_TOOL)
    monkeypatch.setattr(tools, "__path__", [*tools.__path__, str(tmp_path)])
    known = built_in_tools()
    prompt = context.prefix(SMALL, Conversation("", "", "", "", [], known), "calculate")
    assert "roll(sides): Throw a die." in prompt[0].content and "roll(6)" in [message.content for message in prompt]
    assert allows(known, "roll(20)") and not allows(known, 'roll("many")')
    assert Written(known).read("roll(20)").steps[0].args == {"sides": 20}


def test_every_example_is_a_move_that_the_grammar_and_its_tool_accept(allows):
    known = built_in_tools()
    for text in (text for tool in known.values() for example in tool.examples for text in example.exchanges[::2]):
        assert allows(known, text), text
        for step in Written(known).read(text).steps:
            known[step.tool].parse(step.args)


def test_it_can_always_answer_ask_or_decline_and_says_done_only_after_acting(allows):
    for text in ("Answer: 4", "Ask: Which?", "Decline: No."):
        assert allows(built_in_tools(), text, has_acted=False)
    assert not allows(built_in_tools(), "Done.", has_acted=False)


@pytest.mark.parametrize("text", ["```python\nprint(1)\n```", 'read("a")'])
@pytest.mark.parametrize("end", ["", "\n", "\n\n"])
def test_a_move_may_end_in_the_line_end_that_its_last_token_holds(allows, text, end):
    notation = Written(built_in_tools())
    assert allows(built_in_tools(), text + end) and notation.read(text + end) == notation.read(text)


@pytest.mark.parametrize(
    ("code", "called"),
    [
        ('read("a")\nmove("a", to="b")', ["read", "move"]),
        ('print(read("a"))', ["python"]),
        ('move(p, "b")', ["python"]),
    ],
)
def test_a_code_block_of_plain_calls_is_those_calls(code, called):
    assert [step.tool for step in Written(built_in_tools()).read(f"```python\n{code}\n```").steps] == called


def test_a_small_model_reads_before_it_changes_a_file_and_cannot_merely_say_that_it_did():
    turn = Turn("t", e.TurnQueued(text="new buoy"))
    turn.apply(e.IntentChosen(intent="edit", odds={"edit": 1}, survey=Survey(listing=["a.txt"])))
    conversation, reading = Conversation("", "", "", "", [turn], built_in_tools()), Step(tool="read")
    first = for_move(conversation, small=True)
    assert ([tool.name for tool in first.tools], first.endings) == (["read", "agenda"], ())
    assert len(for_move(conversation, small=False).endings) == 3
    turn.apply(e.PlanMade(steps=[reading]))
    turn.apply(e.ToolFinished(index=0, outcome="ok", output="buoy 12"))
    second = for_move(conversation, small=True)
    assert second.thinks and second.endings == ["ask"] and len(second.tools) == len(conversation.tools) <= 20


@pytest.mark.parametrize(
    ("answer", "known", "invented"),
    [
        ("1,266,871 or 1.266.871", "1266871", []),
        ("37,78 €", "37.7825", []),
        ("1. On 06.05.2027 at 14:30", "2027-05-06 14:30", []),
        ("It is 950, not 940.", "940", ["950"]),
        ("37.79", "37.7825", ["37.79"]),
    ],
)
def test_a_figure_must_stand_in_what_was_read(answer, known, invented):
    assert sources.unfounded(answer, sources.figures(known)) == invented


@pytest.mark.parametrize(
    ("query", "text"), [("cafe", "Café Noir"), ("addresses", "My address"), ("房租多少", "每月房租三千")]
)
def test_words_match_across_accents_endings_and_scripts(query, text):
    assert [hit.row for hit in rank(query, ["nothing here", text])] == [1]


def test_a_file_is_named_only_by_its_whole_name():
    names = ["a/notes.txt", "b/notes.txt", "old notes.txt", "data.txt", "ta.txt"]
    assert files.named_in("Put DATA.txt into b/notes.txt.", names) == ["b/notes.txt", "data.txt"]


@pytest.mark.parametrize("folders", [3, 3000])
def test_the_listing_of_a_large_workspace_stays_short_and_has_the_wanted_file(folders):
    names = [f"photos/{number % folders}/{number}.jpg" for number in range(9000)] + ["todo.md"]
    listing = files.outline(names, 1200, ["photos/2/2.jpg"])
    assert {"todo.md", "photos/2/2.jpg"} <= set(listing) and len(json.dumps(listing)) < 1500
