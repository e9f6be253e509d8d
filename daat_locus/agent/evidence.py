"""Checks a finished job. `passed` needs evidence that could have come out otherwise."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import replace

from daat_locus.agent import context, intent, judge, reckoning, reply, sources, suspicions
from daat_locus.agent.conversation import Conversation
from daat_locus.config.settings import Settings
from daat_locus.core import changes
from daat_locus.core.events import Change, Doubt, Ground, Judged, ToolFinished
from daat_locus.core.model import Model
from daat_locus.core.names import is_test
from daat_locus.core.text import clip, listed, without_middle
from daat_locus.core.tool import Effect
from daat_locus.core.turn import Attempt
from daat_locus.search.passages import excerpt

# A judge's odds count only near the ends. In between, the result stands and is marked unchecked.
REJECT_BELOW, PASS_FROM = 0.1, 0.7
# A small judge also says yes to much that is wrong, so its yes counts only for work that the model was sure of.
SURE_MOVE = 0.4
CASE_ROOM = {True: 600, False: 12_000}  # by whether the judge is small
OBJECTIONS = {
    Doubt.FALSE_CLAIM: "That says you did something, and you have not. Do it with a tool, or decline.",
    Doubt.NOTHING_DONE: "Nothing has been changed yet. If a change was asked for, make it.",
    Doubt.NOT_TRIED: "You can read files, change them and run programs. Try that first, if it could serve.",
    Doubt.NO_SOURCE: "Nothing that you read or ran shows {}. Look it up, or compute it with a program.",
    Doubt.INVENTED: "The user has not given that value, and you made up {}. Ask the user for it.",
    Doubt.AMBIGUOUS: "The request fits each of these: {}. Ask which one is meant.",
    Doubt.UNASKED_EDIT: "A new file was asked for, so {} must stay as it is.",
    Doubt.UNASKED_CHANGE: "No change was asked for. Reply without changing any file.",
    Doubt.UNASKED_LOSS: "That would destroy what {} holds, which was not asked for. To add to a file, keep its lines.",
    Doubt.WRONG: "That is not what was asked. Read the request again, and meet each of its conditions.",
    Doubt.OTHER_RESULT: "Worked out in words, it comes out otherwise:\n{}\nDo those steps with a program.",
    Doubt.TEST_CHANGED: "That changes only the test, {}. Mend the code that it tests.",
    Doubt.TEST_FAILS: "The last command failed: {}",
}
KEEPS_DRAFT = (Doubt.TEST_FAILS, Doubt.FALSE_CLAIM)
SENTENCE_END = re.compile(r"(?<=[.!?。])\s+")
NOT_KNOWN = "I do not know. I found nothing about that in your notes or files."
NOT_DONE = "I have not done that: I changed, stored and sent nothing."


class Check:
    def __init__(
        self,
        conversation: Conversation,
        draft: list[Change],
        referee: Model | None,
        other_route: Callable[[Attempt], Awaitable[ToolFinished | None]],
        settings: Settings,
    ) -> None:
        self._conversation, self._turn, self._draft = conversation, conversation.turn, draft
        self._referee, self._other_route, self._max_tokens = referee, other_route, settings.judge.max_tokens
        self._chosen, self._room = self._turn.intents[-1], CASE_ROOM[not referee or referee.profile.small]
        self._is_small = referee is not None and referee.profile.small
        self._answer = self._turn.attempts[-1].answer
        self._text = self._answer.text if self._answer else ""
        self._found = Judged(verdict="unchecked", action="pass", evidence=[])

    async def run(self) -> Judged:
        found, kind = self._found, self._answer.kind if self._answer else "answer"
        is_quotation = self._text and self._turn.attempts[-1].plan.from_request
        if kind == "answer" and (is_quotation or reply.is_plain_talk(self._turn)):
            return found
        if kind != "answer":
            found.drops_draft = True
            is_untried = not self._turn.calls and bool(self._chosen.survey.listing)
            is_untried = is_untried and intent.is_surely(self._chosen, *intent.ABOUT_FILES, "run")
            self._doubt(Doubt.NOT_TRIED, kind == "decline" and is_untried)
        elif self._turn.has_acted:
            await self._check_work()
        else:
            await self._check_answer()
        if found.action == "pass" and self._answer and self._answer.by_model and self._text:
            # A question or a refusal drops the draft, and leaves only what was really done.
            has_acted = (self._turn if kind == "answer" else replace(self._turn, rehearsed=[])).has_acted
            await (self._drop_claims() if has_acted or self._turn.kept else self._check_claims())
        if found.action == "replan":
            found.verdict = "failed"
        elif found.grounds and not found.doubts:
            found.verdict = "passed"
        return found

    def _doubt(self, doubt: Doubt, holds: object, detail: str = "", reason: str = "") -> bool:
        """The model hears of each doubt once. If it insists, its work stands, with the doubt on it."""
        found = self._found
        if holds:
            raised = any(doubt in attempt.judged.doubts for attempt in self._turn.attempts if attempt.judged)
            found.doubts.append(doubt)
            if doubt in OBJECTIONS and (reason or not raised):
                found.action, found.evidence = "replan", found.evidence if found.action == "replan" else []
                found.drops_draft |= doubt not in KEEPS_DRAFT and bool(self._draft) and not reason
            found.evidence.append(reason or OBJECTIONS.get(doubt, "{}").format(detail))
        return found.action == "replan"

    def _ground(self, ground: Ground, evidence: str) -> None:
        self._found.grounds.append(ground)
        self._found.evidence.append(evidence)

    async def _check_work(self) -> None:
        lost, calls = changes.losses(self._draft), [call for call in self._turn.calls if call.finished]
        suspected = suspicions.in_draft(self._conversation, self._draft, self._is_small)
        sent_back = [self._doubt(doubt, True, detail) for doubt, detail in suspected]
        if any(sent_back):
            return
        last = calls[-1]
        if last.finished and self._doubt(Doubt.TEST_FAILS, last.failed, clip(last.finished.output, 200)):
            return
        # A test that was itself changed proves nothing.
        is_rigged = any(is_test(c.path) or c.path.rpartition("/")[2] in str(last.step) for c in self._draft)
        was_failing = any(call.failed and call.step == last.step for call in calls)
        if last.succeeded and was_failing and self._is_program(last.step.tool) and not is_rigged:
            self._ground("test", f"`{clip(str(last.step), 200)}` failed before the change and succeeds after it.")
        made = [*self._turn.changes, *self._draft]
        plans = [attempt.plan for attempt in self._turn.attempts if attempt.calls and not attempt.fault]
        if not made and any(plan.from_request or plan.is_timed for plan in plans):
            # A judge cannot tell a right date from a wrong one, and these steps have had their own checks.
            return
        shown = [
            f"Ran: {clip(str(call.step), self._room // 2)}\n{clip(call.finished.output, self._room // 2)}".strip()
            for call in calls[-3:]
            if call.finished
            and call.succeeded
            and (call.is_lasting or any(map(changes.is_in_git, call.finished.rehearsed)))
        ]
        parts = [*shown, changes.describe(made), context.changed_lines(made, self._room), self._left_alone()]
        await self._is_judged_right("work", "\n".join(filter(None, parts)))
        if self._found.action == "replan":
            return
        working = [a for a in self._turn.attempts if any(result.rehearsed for _, result in a.results)]
        if lost and working and self._is_small:
            other = await self._other_route(working[-1])
            ours, theirs = ({c.path: c.after for c in each} for each in (self._draft, other.rehearsed if other else []))
            if ours == theirs:
                self._ground("agreement", "A second attempt with other tools made the same changes.")
            self._doubt(Doubt.ROUTES_DIFFER, ours != theirs, "A second attempt with other tools came out differently.")

    def _is_program(self, tool: str) -> bool:
        return tool in self._conversation.tools and Effect.RUNS_CODE in self._conversation.tools[tool].effects

    def _is_query(self, tool: str) -> bool:
        return tool in self._conversation.tools and bool(self._conversation.tools[tool].fence)

    def _left_alone(self) -> str:
        """A judge can see that too much or too little was taken only beside what was left."""
        touched = {change.path for change in self._draft}
        folders = {change.path.rpartition("/")[0] for change in self._draft if not change.after}
        names = [
            name for name in self._chosen.survey.listing if name.rpartition("/")[0] in folders and name not in touched
        ]
        return f"Left as they were: {listed([name.rpartition('/')[2] for name in names], 10)}" if names else ""

    async def _check_answer(self) -> None:
        turn, read = self._turn, sources.seen(self._turn)
        if self._doubt(Doubt.NOTHING_DONE, intent.is_surely(self._chosen, *intent.CHANGING) or not self._text):
            return
        if self._chosen.intent == "chat" and not turn.calls and not self._chosen.survey.previews:
            return
        if (
            self._referee
            and self._is_small
            and reckoning.is_word_problem(self._conversation)
            and await self._reckon(self._referee)
        ):
            return
        invented = sources.unfounded(self._text, sources.figures(sources.known_text(self._conversation)))
        if self._doubt(Doubt.NO_SOURCE, invented, listed(invented, 3)):
            return
        results = [call for call in turn.calls if call.finished and call.succeeded]
        quoted = sources.quotation(self._text, turn)
        if self._doubt(Doubt.NO_SOURCE, not (results or quoted) and intent.is_surely(self._chosen, "find"), "that"):
            return
        is_computed = any(self._is_query(call.step.tool) for call in results)
        if self._chosen.intent == "find" and not (is_computed or quoted) and (invented or not results):
            self._found.action, self._found.answer = "rephrase", NOT_KNOWN
            return
        last = results[-1] if results else None
        if (
            last
            and last.finished
            and self._conversation.tools.get(last.step.tool)
            and (self._conversation.tools[last.step.tool].fence or not quoted)
        ):
            ran = next(iter(last.step.args.values()), last.step.tool)
            case = f"Ran: {clip(str(ran), self._room)}\nOutput: {without_middle(last.finished.output, self._room // 2)}"
            await self._is_judged_right("answer", f"{case}\nReply: {clip(self._text, self._room)}")
        elif quoted:
            texts = "\n".join(source.text for source in read if source.name == quoted[0])
            case = f"Source: {quoted[0]}\n{excerpt(texts, f'{turn.text} {self._text}', self._room // 2)}"
            is_right = await self._is_judged_right("answer", f"{case}\nReply: {clip(self._text, self._room)}")
            if is_right and sources.bears_out(quoted[1], self._text, turn.text):
                self._ground("quotation", f"{quoted[0] or 'The source'} says: {clip(quoted[1], 300)}")

    async def _reckon(self, model: Model) -> bool:
        """Return whether that settles the check. Once the model has seen the working, agreement proves nothing."""
        if any(Doubt.OTHER_RESULT in each.judged.doubts for each in self._turn.attempts if each.judged):
            self._found.evidence.append("Two routes gave different results at first.")
            return True
        working, result = await reckoning.work_out(model, self._conversation)
        is_same = reckoning.agrees(result, self._text, self._turn.text)
        if result and is_same and any(call.succeeded for call in self._turn.calls):
            self._ground("agreement", f"Worked out apart, in words, it also comes to: {clip(result, 200)}")
            return True
        return self._doubt(Doubt.OTHER_RESULT, result and not is_same, working)

    async def _is_judged_right(self, question: str, case: str) -> bool:
        if not self._referee:
            return False
        ruling = await judge.rule(self._referee, self._conversation, question, case, self._max_tokens)
        odds = ruling.reason or f"The judge put the chance that this is what was asked at {ruling.chance:.0%}."
        if ruling.better_answer:
            self._found.action, self._found.answer = "rephrase", ruling.better_answer
        if ruling.chance >= PASS_FROM and (self._is_sure_work() or not self._is_small):
            self._ground("judge", odds)
        elif not self._doubt(Doubt.WRONG, ruling.chance < REJECT_BELOW and not self._turn.kept, reason=ruling.reason):
            self._found.evidence.append(odds)
        return ruling.chance >= PASS_FROM

    def _is_sure_work(self) -> bool:
        attempts = self._turn.attempts
        odds = [each.confidence for attempt in attempts if attempt.calls for each in attempt.plan.candidates]
        return min(odds, default=0) >= SURE_MOVE and not any(attempt.fault for attempt in attempts)

    async def _claims(self, text: str, likely: float = 0.5) -> bool:
        case = without_middle(text, 400)
        assert self._referee
        return await judge.chance_of_yes(self._referee, self._conversation, "claim", case, self._max_tokens) > likely

    async def _check_claims(self) -> None:
        # A refusal, or a reply to a mere question, seldom claims anything, and false alarms would spoil it.
        is_way_out = self._answer is not None and self._answer.kind != "answer"
        is_unlikely = is_way_out or (
            intent.chance(self._chosen, *intent.ASKING) > 0.5 and self._chosen.label != "write_text"
        )
        likely = intent.SURE if is_unlikely and not self._turn.has_drafted else 0.5
        claims = suspicions.mimics_keeping(self._text, self._conversation) or (
            self._referee and not self._found.grounds and await self._claims(self._text, likely)
        )
        if claims and not self._doubt(Doubt.FALSE_CLAIM, True):
            self._found.action, self._found.answer = "rephrase", NOT_DONE

    async def _drop_claims(self) -> None:
        """Where there is work, code states it, so sentences that also claim some are dropped."""
        if self._referee and (self._referee.profile.local or not self._found.grounds):
            sentences = SENTENCE_END.split(self._text, 3)
            kept = [sentence for sentence in sentences if not await self._claims(sentence)]
            if kept != sentences:
                self._found.action, self._found.answer = "rephrase", " ".join(kept)
