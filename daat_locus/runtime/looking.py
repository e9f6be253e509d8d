"""Gathers what may bear on a request: files, notes, earlier conversations, schedules and MCP tools."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress

from daat_locus.agent import intent, locating, outcome
from daat_locus.agent.conversation import Conversation
from daat_locus.core.errors import Problem
from daat_locus.core.events import IntentChosen
from daat_locus.core.model import Model
from daat_locus.core.names import DELIMITED, TABLES, parent_of
from daat_locus.core.plan import Preview, Survey
from daat_locus.core.text import clip
from daat_locus.core.tool import Occasion, ScheduleEdit, Tool
from daat_locus.indexing.indexer import Indexer
from daat_locus.readers.documents import ARCHIVES
from daat_locus.rehearsal.workspace import Workspace
from daat_locus.runtime.recall import Recall
from daat_locus.schedules.book import Schedules, describe
from daat_locus.search import files
from daat_locus.search.index import is_telling, leading, rank, weight, words
from daat_locus.search.store import FAIR, STRONG, WEAK, Found, near_best
from daat_locus.tools.previews import ROOM, folder_preview, preview, reading_of
from daat_locus.tools.text_files import omission

READ_REQUEST = 2000
TELLING_MATCH, CLEAR_LEAD = 0.6, 0.12
SHOWN_SCHEDULES, LONGEST_CONCERN = 6, 160
ELSEWHERE = ("chat", "calculate", "keep", "web", "outside")
LIKELY_FILES = 0.4
MOST_NAMED, MATCHES, SHOWN_LINE = 20, 3, 70
# Each by whether the model is small.
OFFERED_TOOLS = {True: 3, False: 8}
LISTING_ROOM = {True: 1200, False: 4000}
PREVIEWS = {True: 2, False: 3}
PASSAGE_ROOM = {True: 750, False: 4000}


class Look:
    def __init__(
        self, workspace: Workspace, index: Indexer, conversation: Conversation, chosen: IntentChosen, model: Model
    ) -> None:
        self._workspace, self._index, self._conversation = workspace, index, conversation
        self._chosen, self._model, self._small, turn = chosen, model, model.profile.small, conversation.turn
        self._text = turn.text[:READ_REQUEST]
        self._occasion = Occasion(request=self._text, timezone=turn.queued.timezone or "UTC")
        self._recent = [name for each in conversation.turns[-2:-1] for name in each.touched[:MOST_NAMED]]

    async def survey(self, recall: Recall, schedules: Schedules) -> Survey:
        workspace, conversation = self._workspace, self._conversation
        if not workspace.root.is_dir():
            raise Problem(
                f"The workspace {workspace.root} no longer exists.", "Restore it, or start a new conversation."
            )
        names = await asyncio.to_thread(lambda: list(workspace.walk(workspace.root)))
        found = Survey(named=(await asyncio.to_thread(files.named_in, self._text, names))[:MOST_NAMED])
        hits = await self._index.in_files(workspace, names, self._text)
        best = hits[0].score if hits else 0
        is_timed, noted = self._chosen.label == "set_reminder", 0.0
        if not conversation.shared:
            to_beat = STRONG + 0.2 if found.named else best
            recalled = await recall.find(self._model, conversation, self._chosen, self._text, to_beat)
            found.notes, found.answers, noted = recalled.lines, recalled.answers, recalled.best
        follows_one = any(isinstance(e, ScheduleEdit) for t in conversation.turns[-2:-1] for e in t.edits_in_force)
        if is_timed or follows_one or intent.may_be_for_keeping(self._chosen):
            found.schedules = self._schedules(schedules)
        hits = hits if best >= (max(noted, STRONG) if is_timed else noted) else []
        await (self._show_named(found, hits) if found.named else self._show_hits(found, hits))
        # Reading is most of a turn's time, so file names are left out where they cannot help.
        is_quoted = found.previews and not found.named and best >= STRONG and found.previews[0].rest
        is_answered = is_quoted or (found.notes and best < WEAK and intent.chance(self._chosen, *intent.CHANGING) < 0.5)
        is_elsewhere = intent.is_surely(self._chosen, *ELSEWHERE)
        is_elsewhere &= not (self._recent and self._chosen.intent == "calculate")
        if found.named or (not is_answered and (found.previews or found.matches or not is_elsewhere)):
            wanted = [
                *found.named,
                *set(self._recent).intersection(names),
                *(hit.name for hit in hits[:1] if hit.score >= WEAK),
                *found.likely,
            ]
            found.listing = await asyncio.to_thread(self._listing, names, wanted)
        if self._model.profile.is_guided and self._is_in_the_dark(found):
            await self._locate(found)
        found.concerns = _concerns(conversation.profile, found.previews) if self._is_asking else []
        found.tools = _matching_tools(conversation.tools.values(), self._text)[: OFFERED_TOOLS[self._small]]
        return found

    def _schedules(self, schedules: Schedules) -> list[str]:
        """Those that the last turn set or that hold words of the request. Shown others, a small model moves one."""
        found, turns = schedules.seen_from(self._conversation.id), self._conversation.turns[-2:-1]
        recent = {edit.id for turn in turns for edit in turn.edits_in_force if isinstance(edit, ScheduleEdit)}
        # A figure is the new time more often than a name for the old one.
        named = " ".join(word for word in words(self._text) if not word[0].isdigit())
        hits = [hit.row for hit in rank(named, [each.text for each in found]) if max(map(weight, hit.words)) > 0.3]
        chosen = [*(each for each in found if each.id in recent), *(found[row] for row in hits)]
        return list(dict.fromkeys(f"- {clip(describe(each), 300)}" for each in chosen))[:SHOWN_SCHEDULES]

    async def _show_named(self, found: Survey, hits: list[Found]) -> None:
        await self._reread(found.named[0])
        if not intent.is_surely(self._chosen, *intent.ARRANGING):
            # What is to go into the named file may come from one that is only spoken of. Unseen, it is made up.
            related = [hit.name for hit in hits if hit.score >= WEAK and self._chosen.intent in ("edit", "create")]
            names = dict.fromkeys([*found.named, *files.spoken_of(self._text, related, found.named)])
            found.previews = await self._previews_of(list(names)[: PREVIEWS[self._small]])

    async def _reread(self, path: str) -> None:
        chosen = self._chosen
        if self._model.profile.is_guided and outcome.is_open(chosen) and not path.endswith("/"):
            chosen.odds = await outcome.reread(self._model, self._conversation, chosen, path)
            chosen.intent, chosen.confidence = max(chosen.odds.items(), key=lambda pair: pair[1])

    def _is_in_the_dark(self, found: Survey) -> bool:
        """The request may be about files, and nothing that bears on it has been found."""
        chosen, is_noted = self._chosen, found.notes and not found.likely
        if found.previews or found.named or found.schedules or is_noted or chosen.is_for_later or not found.listing:
            return False
        is_about_files = (
            chosen.intent in intent.ABOUT_FILES or intent.chance(chosen, *intent.ABOUT_FILES) >= LIKELY_FILES
        )
        is_hinted = chosen.intent in ("chat", "calculate", "outside") and bool(found.likely)
        is_hinted |= chosen.intent == "calculate" and bool(self._recent)
        return is_about_files or is_hinted or intent.is_doubtful_errand(chosen)

    async def _locate(self, found: Survey) -> None:
        names = found.located = await locating.locate(self._model, self._conversation, self._chosen, found)
        for name in names[:1]:
            await self._reread(name)
        if self._chosen.intent in intent.ARRANGING:  # what matters is which other files are there
            names = [name if name.lower().endswith(ARCHIVES) else f"{parent_of(name) or '.'}/" for name in names]
        found.previews = await self._previews_of(list(dict.fromkeys(names)))
        if self._chosen.intent == "fix":  # the fault is as often in a file that this one uses
            used = files.mentioned_in(found.previews[0].text, names[0], found.listing) if names else []
            found.previews += await self._previews_of([name for name in used if name not in names][:1])
        if found.located:
            found.matches = []

    async def _previews_of(self, names: list[str]) -> list[Preview]:
        previews = []
        for name in names:
            try:
                shown = await (
                    asyncio.to_thread(folder_preview, self._workspace, name, self._occasion)
                    if name.endswith("/")
                    else self._preview(name)
                )
            except (Problem, OSError) as problem:
                previews.append(Preview(path=name, text=str(problem)))
                continue
            hits = (
                await self._index.in_file(self._workspace, name, self._text) if shown.rest and self._is_asking else []
            )
            is_telling = hits and hits[0].score >= FAIR and not hits[0].omitted
            previews.append(self._passages(near_best(hits))[0] if is_telling else shown)
        return _with_alike_joined(previews) if self._is_asking else previews

    async def _show_hits(self, found: Survey, hits: list[Found]) -> None:
        is_elsewhere = self._chosen.intent in ELSEWHERE and self._chosen.intent != "keep"
        is_elsewhere &= not intent.is_doubtful_errand(self._chosen)
        needed = STRONG if is_elsewhere or self._recent else WEAK
        hits = near_best(hits) if hits and hits[0].score >= needed else []
        firsts = list({hit.name: hit for hit in reversed(hits)}.values())
        firsts = sorted(firsts, key=lambda hit: -hit.score)[:MATCHES]
        found.likely = [hit.name for hit in firsts] if firsts and firsts[0].score >= FAIR else []
        if firsts and self._is_asking:
            if firsts[0].size > ROOM and not firsts[0].name.lower().endswith(TABLES):
                found.previews = self._passages(hits) if found.likely else []
            elif found.likely and not self._model.profile.is_guided and _leads_clearly(firsts):
                with suppress(Problem, OSError):
                    found.previews = [await self._preview(firsts[0].name)]
        shown = {each.path for each in found.previews}
        found.matches = [
            ": ".join(filter(None, [hit.name, clip(_best_line(hit), SHOWN_LINE)]))
            for hit in firsts
            if hit.name not in shown
        ]

    @property
    def _is_asking(self) -> bool:
        return intent.chance(self._chosen, *intent.ASKING, "web") >= 0.5

    async def _preview(self, name: str) -> Preview:
        return await preview(self._workspace, name, self._occasion, raw=not self._is_asking)

    def _passages(self, hits: list[Found]) -> list[Preview]:
        room, by_file = PASSAGE_ROOM[self._small], dict[str, list[Found]]()
        for hit in hits:
            if (room := room - len(hit.text)) < 0 and by_file:
                break
            by_file.setdefault(hit.name, []).append(hit)
        previews = []
        for name, chosen in by_file.items():
            texts = [f"[{hit.place}]\n" * bool(hit.place) + hit.text for hit in sorted(chosen, key=lambda hit: hit.row)]
            omitted = omission(name, chosen[0].omitted)
            text = "\n".join(filter(None, [f"{name} (part):", *texts, omitted]))
            previews.append(Preview(path=name, text=text, omitted=omitted, rest=reading_of(name)))
        return previews

    def _listing(self, names: list[str], wanted: list[str]) -> list[str]:
        listing = files.outline(names, LISTING_ROOM[self._small], wanted)
        folders = sorted({"", *(name.rpartition("/")[0] for name in listing)})
        return listing + [
            f"{each}/.git/".lstrip("/") for each in folders if (self._workspace.root / each / ".git").exists()
        ]


def _with_alike_joined(previews: list[Preview]) -> list[Preview]:
    """Tables with the same titles are shown once. That saves reading, and says how to query them together."""
    tables = [each for each in previews if each.path.lower().endswith(DELIMITED) and each.text.count("\n") > 1]
    alike = [each for each in tables if each.text.split("\n")[1] == tables[0].text.split("\n")[1]]
    names = [each.path for each in alike]
    if len(alike) < 2 or len({parent_of(name) for name in names}) > 1 or alike[0].is_whole:
        return previews
    verb, pattern = "has" if len(names) == 2 else "have", files.common_pattern(names)
    alike[0].text += f"\n{', '.join(names[1:])} {verb} the same columns. All such files are '{pattern}'."
    return [each for each in previews if each.path not in names[1:]]


def _leads_clearly(hits: list[Found]) -> bool:
    return all(other.score < hits[0].score - CLEAR_LEAD for other in hits[1:])


def _concerns(profile: Iterable[str], previews: list[Preview]) -> list[tuple[str, str]]:
    lines = [line.strip() for each in previews for line in each.text.split("\n")[1:]]
    hits = [(fact, rank(" ".join(filter(is_telling, words(fact))), lines)) for fact in profile] if lines else []
    return [(fact, clip(lines[found[0].row], LONGEST_CONCERN)) for fact, found in hits if found][:MATCHES]


def _best_line(hit: Found) -> str:
    return max(
        hit.text.split("\n"), key=lambda line: sum(weight(word) for word in hit.words if word[:5] in line.casefold())
    )


def _matching_tools(tools: Iterable[Tool], text: str) -> list[str]:
    outside = [tool for tool in tools if tool.group == "mcp"]
    hits = rank(text, [tool.description for tool in outside], [tool.name for tool in outside]) if outside else []
    return [
        outside[hit.row].name for hit in leading(hits, len(hits), 0.5) if sum(map(weight, hit.words)) >= TELLING_MATCH
    ]
