"""Tools for reminders, scheduled tasks and watched pages."""

from typing import Annotated

from pydantic import Field

from daat_locus.config.settings import Settings
from daat_locus.core.errors import Invalid
from daat_locus.core.tool import (
    Arguments,
    Effect,
    Example,
    Occasion,
    Outdated,
    Review,
    ScheduleEdit,
    Time,
    ToolResult,
    said,
    tool,
)
from daat_locus.schedules.book import SHOWN_FIRINGS, Schedules, describe
from daat_locus.schedules.store import Schedule
from daat_locus.search.picking import the_one
from daat_locus.web.fetching import fetch

HENS = "Scheduled:\n- remind you every day at 4:00 pm: feed the hens"


def _named(about: str, occasion: Occasion, schedules: Schedules) -> tuple[Schedule, str]:
    """The one schedule that the words pick, and any doubt about that."""
    found = schedules.seen_from(occasion.conversation)
    if by_id := [each for each in found if each.id == about.strip("` ")]:
        return by_id[0], ""
    texts, contexts = [each.text for each in found], [f"{each.kind} {describe(each)}" for each in found]
    position, doubt = the_one(about, texts, contexts, "schedule")
    return found[position], doubt


async def _removal(job: Schedule, schedules: Schedules) -> ScheduleEdit:
    edit = ScheduleEdit(
        id=job.id, text=job.text, removed=job.model_dump(mode="json"), page=schedules.store.page(job.id)
    )
    await schedules.delete(job.id)
    return edit


class Job(Arguments):
    text: Annotated[str, Field(max_length=4000, json_schema_extra={"holds": "kept_text"})]
    when: Time
    task: bool = False
    watch: Annotated[str, Field(max_length=4000, json_schema_extra={"holds": "url"})] = ""
    replaces: Outdated = ""

    def effects(self, declared: frozenset[Effect]) -> frozenset[Effect]:
        return declared | {Effect.READS_WEB} if self.watch else declared

    def sent(self) -> list[str]:
        # A task's text will count as the person's own words when it runs.
        return [self.text] * self.task


def _planned(args: Job, occasion: Occasion, schedules: Schedules) -> tuple[Schedule, Schedule | None, str]:
    """The schedule to store, the one that it replaces, and any doubt about that."""
    if args.replaces:
        old, doubt = _named(args.replaces, occasion, schedules)
        text = args.text if old.kind == "reminder" or args.task else ""
        return schedules.moved(old, args.when).anew(text or old.text), old, doubt
    if not (args.text.strip() or args.watch):
        raise Invalid("The text is empty.", "Say what to be reminded of.")
    about = {"kind": "task" if args.task else "reminder", "text": args.text}
    about = {"kind": "watch", "text": args.watch, "condition": args.text} if args.watch else about
    job = schedules.planned(occasion.conversation, args.when, occasion.timezone, author=occasion.author, **about)
    if args.watch and not job.timing.after(job.next_at):
        raise Invalid("Watching a page needs a repeating time.", 'Give one such as "every hour".')
    return job, None, ""


async def _review_job(args: Job, occasion: Occasion, schedules: Schedules) -> Review:
    job, old, doubt = _planned(args, occasion, schedules)
    instead = f"\n\nI would no longer {describe(old)}" if old else ""
    return Review(f"I would {describe(job, SHOWN_FIRINGS)}{instead}", doubt)


@tool(
    Effect.KEEPS,
    group="schedules",
    review=_review_job,
    examples=[
        Example(
            "keep",
            "",
            "stups mich morgen um 16 Uhr an: Hühner füttern",
            [
                'schedule("Hühner füttern", "tomorrow at 16:00")',
                "I will remind you on Wednesday 15 October 2025 at 16:00 (UTC): Hühner füttern",
                "Done.",
            ],
        ),
        Example(
            "keep",
            "",
            "each Monday at 8 tell me the tides and how many files are in inbox",
            [
                'schedule("tell me the tides and how many files are in inbox", "every Monday at 8:00 am", task=true)',
                "I will run this every Monday at 8:00 am: tell me the tides and how many files are in inbox",
                "Done.",
            ],
        ),
        Example(
            "keep",
            "",
            "the hens one should be at 5 instead",
            [
                'schedule("feed the hens", "at 5:00 pm", replaces="feed the hens")',
                "I will remind you every day at 5:00 pm: feed the hens",
                "Done.",
            ],
            shown=HENS,
        ),
        Example(
            ("keep", "web", "find"),
            "",
            "let me know once https://clay.example/shelves has them back in stock",
            [
                'schedule("the shelves are in stock", "every hour", watch="https://clay.example/shelves")',
                "I will check this page every hour.",
                "Done.",
            ],
        ),
    ],
)
async def schedule(args: Job, occasion: Occasion, schedules: Schedules, settings: Settings) -> ToolResult:
    """Remind the user of text later. With task, do the request in text then. With watch, check that address and
    speak once text is true of it, or if text is empty, when it changes. replaces moves an existing one. when is like
    "in 20 minutes", "tomorrow at 18:30" or "every 2 weeks on Tuesday at 7:00 pm until 3 March"."""
    job, old, _ = _planned(args, occasion, schedules)
    if not old and any(each.is_twin_of(job) for each in schedules.seen_from(occasion.conversation)):
        return said(f"That is already scheduled.\n\nI will {describe(job, SHOWN_FIRINGS)}")
    page = schedules.store.page(old.id) if old else await fetch(args.watch, settings.web) if args.watch else ""
    await schedules.add(job, "" if job.condition and not old else page)
    edits = [*([await _removal(old, schedules)] if old else []), ScheduleEdit(id=job.id, text=job.text)]
    instead = f"\n\nI will no longer {describe(old)}" if old else ""
    return said(f"I will {describe(job, SHOWN_FIRINGS)}{instead}", *edits)


class Cancel(Arguments):
    about: Annotated[Outdated, Field(min_length=1)]


async def _review_cancel(args: Cancel, occasion: Occasion, schedules: Schedules) -> Review:
    job, doubt = _named(args.about, occasion, schedules)
    return Review(f"I would no longer {describe(job)}", doubt)


@tool(
    Effect.KEEPS,
    group="schedules",
    review=_review_cancel,
    examples=[
        Example(
            ("keep", "delete"),
            "",
            "drop the alert about the hens",
            ['cancel_schedule("feed the hens")', "I will no longer remind you: feed the hens", "Done."],
            shown=HENS,
        ),
        Example(
            "keep",
            "",
            "cancella l'avviso per il forno",
            ["Answer: Non c'è nessun avviso per il forno."],
            shown=HENS,
        ),
    ],
)
async def cancel_schedule(args: Cancel, occasion: Occasion, schedules: Schedules) -> ToolResult:
    """Delete the one reminder or job that has this text."""
    job, _ = _named(args.about, occasion, schedules)
    return said(f"I will no longer {describe(job)}", await _removal(job, schedules))
