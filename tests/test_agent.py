"""The agent's prompts, grammar and code checks."""

import json
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from llguidance import LLMatcher
from llguidance.llamacpp import lltokenizer_from_vocab

from daat_locus import tools
from daat_locus.agent import composing, context, outcome, sources, vetting
from daat_locus.agent.conversation import Conversation
from daat_locus.agent.notation import Written
from daat_locus.agent.options import Options, for_move
from daat_locus.config.settings import ModelSettings
from daat_locus.core import events as e
from daat_locus.core.model import Request
from daat_locus.core.plan import Preview, Step, Survey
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

    def allows(known, text, has_acted=True, **more):
        options = Options(list(known.values()), has_acted=has_acted, **more, thinks=text.startswith("Thought"))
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


def about(path, intent_name="edit", label="", text="buoy 12"):
    turn, shown = Turn("t", e.TurnQueued(text="new buoy")), [Preview(path=path, text=text, is_whole=True)]
    turn.apply(e.IntentChosen(intent=intent_name, label=label, odds={intent_name: 1}, survey=Survey(previews=shown)))
    return Conversation("", "", "", "", [turn], built_in_tools())


def offered(conversation):
    return {tool.name for tool in for_move(conversation, small=True).tools}


def test_a_small_model_cannot_merely_say_that_it_changed_a_file():
    assert for_move(about("a.txt"), small=True).endings == ["ask"]
    assert len(for_move(about("a.txt"), small=False).endings) == 3


def test_a_first_try_has_the_tools_that_suit_the_file_and_a_setback_brings_back_the_rest():
    assert {"write", "edit"} <= offered(about("a.txt")) and not offered(about("a.txt")) & {"delete", "python", "sql"}
    assert "write" not in offered(about("a.txt", label="add_entry"))
    conversation = about("a.csv")
    assert "sql" in offered(conversation) and not offered(conversation) & {"python", "shell", "write"}
    for is_still_offered in (True, False):
        conversation.turn.apply(e.PlanMade(steps=[Step(tool="sql")]))
        conversation.turn.apply(e.ToolFinished(index=0, outcome="error", output="no"))
        assert {"python", "write"} <= offered(conversation) and ("sql" in offered(conversation)) == is_still_offered


def test_programs_that_come_to_nothing_do_not_go_on_for_ever():
    conversation = about("a.txt")
    for tool in ("python", "python", "shell", "shell"):
        assert offered(conversation)
        conversation.turn.apply(e.PlanMade(steps=[Step(tool=tool)]))
        conversation.turn.apply(e.ToolFinished(index=0, outcome="ok", output=""))
    assert for_move(conversation, small=True) == Options([], ("ask", "decline"))


@pytest.mark.parametrize("doubt", [e.Doubt.INVENTED, e.Doubt.AMBIGUOUS])
def test_after_a_guess_a_small_model_can_only_ask(doubt):
    conversation = about("a.txt")
    conversation.turn.apply(e.PlanMade(steps=[]))
    conversation.turn.apply(e.Judged(verdict="failed", action="replan", evidence=[], doubts=[doubt]))
    assert for_move(conversation, small=True) == Options([], ("ask",))


def test_an_edit_of_a_file_in_view_can_quote_only_that_file(allows):
    known, quoted = built_in_tools(), ['say "grüß" to\\ all\nbuoy 12']
    assert allows(known, r'edit("a", "\"grüß\" to\\ all\nbuoy", "x")', quoted=quoted)
    assert not allows(known, 'edit("a", "buoy 13", "x")', quoted=quoted)


def test_the_text_of_a_file_that_is_made_from_another_is_left_to_a_prompt_of_its_own(allows):
    conversation = about("a.txt", "create")
    assert for_move(conversation, small=True).defers and not for_move(about("a.csv", "create"), small=True).defers
    assert allows(built_in_tools(), 'write("b.txt", "")', defers=True)
    assert not allows(built_in_tools(), 'write("b.txt", "copy")', defers=True)
    prompt = composing.request(conversation, "b.txt").messages
    assert len(prompt) == 2 and all(text in prompt[1].content for text in ("buoy 12", "new buoy", "b.txt"))


@pytest.mark.parametrize(("path", "placed"), [("boat/b.txt", "b.txt"), ("buoy/b.txt", "buoy/b.txt")])
async def test_a_new_file_goes_into_no_folder_that_only_the_examples_have(path, placed):
    plan = e.PlanMade(steps=[Step(tool="write", args={"path": path, "text": "x"})])
    await vetting.vet(SMALL, about("a.txt", "create"), plan)
    assert plan.steps[0].args["path"] == placed


def test_only_changes_can_follow_the_first_call_of_a_move(allows):
    assert allows(built_in_tools(), 'move("a", "b")\nmove("c", "d")')
    assert not allows(built_in_tools(), 'read("a")\nread("b")')


def test_talk_has_the_conversation_and_no_example():
    earlier, now = Turn("a", e.TurnQueued(text="hello")), Turn("b", e.TurnQueued(text="shorter"))
    earlier.apply(e.TurnEnded(status="done", answer="Good day."))
    system, *rest = context.talk(
        Conversation("", "", "", "", [earlier, now], {}, profile=["I am Ida"]), context.talk_prefix("Be dry.")
    )
    assert "Be dry." in system.content and "I am Ida" in system.content
    assert [message.content.rpartition("): ")[2] for message in rest] == ["hello", "Good day.", "shorter"]


@given(st.lists(st.floats(0.01, 1), min_size=11, max_size=11))
def test_a_second_reading_moves_odds_only_among_the_intents_that_it_covers(weights):
    first = dict(zip(("chat", "find", "edit", "delete", "keep"), (w / sum(weights[:5]) for w in weights), strict=False))
    second = dict(zip([label for labels in outcome.OUTCOMES for label in labels], weights[5:], strict=True))
    odds = outcome.combined(first, second)
    assert sum(odds.values()) == pytest.approx(1, abs=0.07) and odds.get("keep", first["keep"]) == first["keep"]


def test_a_clear_second_reading_turns_the_deletion_of_a_file_into_an_edit():
    second = {label: 0.01 for labels in outcome.OUTCOMES for label in labels} | {"update_content": 0.95}
    assert outcome.combined({"delete": 0.97, "edit": 0.02}, second)["edit"] > 0.9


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


def test_a_file_mentions_its_neighbour_by_the_whole_stem():
    names = ["a/tide.py", "a/tid.py", "a/check.py", "a/tide.md", "b/tide.py"]
    assert files.mentioned_in("from tide import check", "a/check.py", names) == ["a/tide.py"]


@pytest.mark.parametrize("folders", [3, 3000])
def test_the_listing_of_a_large_workspace_stays_short_and_has_the_wanted_file(folders):
    names = [f"photos/{number % folders}/{number}.jpg" for number in range(9000)] + ["todo.md"]
    listing = files.outline(names, 1200, ["photos/2/2.jpg"])
    assert {"todo.md", "photos/2/2.jpg"} <= set(listing) and len(json.dumps(listing)) < 1500


@pytest.mark.parametrize(
    ("move", "is_allowed"),
    [('read("a")\nappend("b", "x")', False), ('append("a", "x")\nappend("b", "x")', True), ('read("a")', True)],
)
def test_no_change_is_written_before_the_result_of_a_read(allows, move, is_allowed):
    assert allows(built_in_tools(), move) == is_allowed
