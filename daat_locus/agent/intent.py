"""Decides what kind of work a request is, which narrows the tools and examples for a small model."""

from daat_locus.agent.conversation import Conversation
from daat_locus.agent.prompting import choose, examples, exchange, render, with_examples
from daat_locus.core.model import Message, Model, Request
from daat_locus.core.plan import Survey
from daat_locus.core.words import clip

CHAT, UNSUPPORTED, GENERAL = "chat", "other", "general"
LOOKING = ("read_file", "read_lines", "search_text", "count", "list_files", "find_file", "query_table")
EDITING = (
    "write_file append_file prepend_file overwrite_file replace_text set_value delete_lines change_lines write_numbers"
).split()
ORGANIZING = ("move", "copy", "delete", "make_folder")
TOOLS_BY_INTENT: dict[str, tuple[str, ...]] = {
    "math": ("calculate", "days_between", "add_to_date", "weekday"),
    "find": LOOKING,
    "edit": (*EDITING, *ORGANIZING, *LOOKING, "calculate", "run_script"),
    "move": (*ORGANIZING, *EDITING),
    "run": ("run_script", "shell", "python", "write_file"),
}
CHANGING = ("edit", "move")
LABELS = (CHAT, *TOOLS_BY_INTENT, UNSUPPORTED)
# Below this chance, a second reading of the request is not worth acting on.
RUNNER_UP_CHANCE = 0.1


def prefix() -> list[Message]:
    return with_examples(render("intent"), examples("intent"))


def _question(text: str, survey: Survey) -> str:
    # The start and the end say what a long request wants.
    text = text if len(text) < 600 else f"{text[:300]} … {text[-300:]}"
    files = [view.path for view in survey.focus if view.path not in survey.named]
    return f"{text}\n(see {clip(files[0], 60)})" if files and survey.resembles else text


def _possible(survey: Survey) -> list[str]:
    """A request that names a file is about that file."""
    if survey.named:
        return [label for label in TOOLS_BY_INTENT if label != "math"]
    return [label for label in LABELS if label != "math" or not survey.missing]


async def classify(
    model: Model, conversation: Conversation, survey: Survey, max_tokens: int
) -> tuple[str, float, str | None]:
    """Return the intent, its probability, and the runner-up if it has a real chance."""
    messages = prefix()
    for _, turn in conversation.with_previous(recent_only=True)[:-1]:
        if turn.intents and turn.intents[0].intent in LABELS:
            messages += exchange(_question(turn.text, turn.intents[0].survey), turn.intents[0].intent)
    messages.append(Message("user", _question(conversation.turn.text, survey)))
    request = Request(messages, max_tokens=max_tokens, owner=conversation.id)
    labels = _possible(survey)
    intent, chance = await choose(model, request, labels)
    if 1 - chance < RUNNER_UP_CHANCE:
        return intent, chance, None
    second, share = await choose(model, request, [label for label in labels if label != intent])
    # A question that went wrong must never turn into a change.
    safe = second in TOOLS_BY_INTENT and (intent in CHANGING) == (second in CHANGING) and second != "run"
    return intent, chance, second if safe and share * (1 - chance) >= RUNNER_UP_CHANCE else None
