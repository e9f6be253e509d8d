"""Words the reply. What it says was changed, stored and read always comes from the log."""

import re
from collections.abc import Sequence

from daat_locus.agent import intent, sources
from daat_locus.agent.prompting import render
from daat_locus.core import changes
from daat_locus.core.events import Doubt, PartEnded, Scheduled, TurnEnded
from daat_locus.core.plan import Step
from daat_locus.core.text import URL, clip, fenced, inert_markdown, inline, listed, spelled, urls
from daat_locus.core.tool import Effect
from daat_locus.core.turn import Turn

SHOWN_ATTEMPTS = 3
# A model copies this form from earlier replies.
OWN_CITATION = re.compile(r"\n\nFrom `[^\n]*\Z")


def is_plain_talk(turn: Turn) -> bool:
    """Then no check can withdraw an answer, so it may stream."""
    chosen = turn.intents[-1]
    has_hints = chosen.survey.previews or chosen.survey.matches or chosen.survey.notes or chosen.survey.tools
    is_fresh = not (turn.parts or any(attempt.calls or attempt.fault for attempt in turn.attempts))
    return intent.is_surely(chosen, "chat") and is_fresh and not (has_hints or intent.may_be_for_keeping(chosen))


def finished(turn: Turn) -> TurnEnded:
    answer, judged = turn.attempts[-1].answer, turn.attempts[-1].judged
    assert answer and judged
    text = judged.answer if judged.action == "rephrase" else answer.text
    attempts = [*turn.attempts, *turn.asides]
    notes = [result.summary for each in attempts for _, result in each.results if result.outcome == "ok"]
    notes += [each.plan.remark for each in attempts if each.plan.remark and not each.fault]
    notes += ["To take that back, send /undo."] * any(r.edits for each in turn.asides for _, r in each.results)
    notes += _unreached(turn)
    notes += [each.omitted for each in turn.intents[-1].survey.previews if each.omitted]
    notes += [each.shown for each in turn.attachments if answer.kind == "answer"]
    if any(attempt.plan.reads_on for attempt in turn.attempts) and (last := turn.calls[-1].finished) and last.rest:
        notes.append(f"I stopped before page {last.rest.args.get('page')}, so the rest of it is not covered.")
    parts = [*_missing(turn, text), _with_sources(text, turn) if answer.kind == "answer" else text]
    parts += [note for note in dict.fromkeys(notes) if note not in text]
    parts += [
        f"Called `{call.step.tool}`."
        for call in turn.calls
        if call.is_lasting and call.succeeded and not text
        if call.finished and not call.finished.summary
    ]
    parts += ["The last command failed, so the job may not be finished."] * (Doubt.TEST_FAILS in judged.doubts)
    if turn.has_drafted and not turn.changes and answer.kind == "answer":
        parts.append("No file was changed: what I had drafted was dropped.")
    elif answer.by_model and text and answer.kind == "answer" and not turn.has_acted:
        # Words can pass for a deed without claiming one.
        parts += ["No file was changed."] * (intent.chance(turn.intents[-1], *intent.ALTERING) >= intent.WORTH_ASKING)
    text = "\n\n".join(filter(None, [*parts, changes.describe(turn.changes)]))
    return TurnEnded(status="done", answer=text or "Nothing was changed.", verdict=judged.verdict)


def _unreached(turn: Turn) -> list[str]:
    """Why the web gave nothing, if it never did."""
    calls = [call for call in turn.calls if call.started and call.started.effects == [Effect.READS_WEB]]
    return [call.finished.output for call in calls[-1:] if call.finished and not any(each.succeeded for each in calls)]


def after_part(turn: Turn, ended: TurnEnded) -> PartEnded | TurnEnded:
    """The turn ends with its last part, and its reply then has each part's answer."""
    part = PartEnded(answer=ended.answer, verdict=ended.verdict)
    parts = [*turn.ended_parts, part]
    if len(parts) < len(turn.parts) and ended.status != "cancelled":
        return part
    verdicts = {each.verdict for each in parts}
    return TurnEnded(
        status="done" if ended.status == "failed" and verdicts != {"failed"} else ended.status,
        answer="\n\n".join(f"**{inert_markdown(a)}**\n\n{b.answer}" for a, b in zip(turn.parts, parts, strict=False)),
        verdict=verdicts.pop() if len(verdicts) == 1 else "unchecked",
    )


def _missing(turn: Turn, text: str) -> list[str]:
    """A model that does not find the file that was named may go on with another, and not say so."""
    failed = [call.step for call in turn.calls if call.finished and call.finished.outcome == "not_found"]
    names = dict.fromkeys(str(name) for step in failed for name in list(step.args.values())[:1])
    used = " ".join([text, *turn.seen, *(change.path for change in turn.changes)])
    return [f"I could not find `{name}`." for name in names if name in turn.text and name not in used]


def _with_sources(text: str, turn: Turn) -> str:
    """Links are held to the pages that were really returned or fetched."""
    read, text = sources.seen(turn), OWN_CITATION.sub("", text)
    if any(URL.match(source.name) for source in read):
        known = {url.rstrip("/") for source in read for url in urls(f"{source.name} {source.text} {turn.text}")}
        text = re.sub(
            rf"\[([^\]\n]*)\]\(({URL.pattern})\)", lambda m: m[0] if m[2].rstrip("/") in known else m[1], text
        )
        text = URL.sub(lambda match: match[0] if match[0].rstrip("/") in known else "(unverified link removed)", text)
    if not turn.has_acted and (cited := sources.citation(text, turn)):
        return f"{text}\n\n{cited}"
    # No line bears the answer out, so it is the model's own opinion, which may have passed over the person's needs.
    for fact, line in turn.intents[-1].survey.concerns if text and not turn.has_acted else []:
        text += f"\n\nYou told me {inline(fact)}, and the file has {inline(line)}."
    used = [] if turn.has_acted else [name for name in sources.used_for(text, turn) if name not in text + turn.text]
    names = listed([f"<{name}>" if URL.match(name) else f"`{name}`" for name in used], sources.NAMED)
    return f"{text}\n\nFrom {names}." if text and names else text


def dry_run(turn: Turn, pending: Sequence[Step], preview: str = "") -> TurnEnded:
    steps = [*(call.step for call in turn.calls if call.succeeded), *pending]
    text = f"This was a dry run, so nothing was changed. The plan:\n\n{fenced(chr(10).join(map(str, steps)))}"
    return TurnEnded(status="done", answer=text + f"\n\nIt would come to:\n\n{fenced(preview, 'diff')}" * bool(preview))


def given_up(turn: Turn) -> TurnEnded:
    attempt = turn.attempts[-1]
    if attempt.refusal:
        return stopped(turn, "You refused that, so I did not do it.")
    return failed(turn, "" if attempt.fault else "I ran out of steps (planner.max_plans) before the job was finished.")


def stopped(turn: Turn, cause: str) -> TurnEnded:
    return TurnEnded(status="cancelled", answer=" ".join([cause, *turn.kept, changes.describe(turn.changes)]).strip())


def failed(turn: Turn, cause: str) -> TurnEnded:
    tried = [
        (clip(" ".join("; ".join(str(call.step) for call in attempt.calls).split()), 300), clip(attempt.fault, 600))
        for attempt in turn.attempts
        if attempt.fault and not attempt.plan.fault
    ]
    text = render(
        "failure",
        cause=cause,
        tried=list(dict.fromkeys(tried))[-SHOWN_ATTEMPTS:],
        kept=turn.kept,
        changes=changes.describe(turn.changes),
    )
    return TurnEnded(status="failed", answer=text, verdict="failed")


def late_note(cause: Scheduled) -> str:
    return f"\n\n(Late: this was due on {spelled(cause.due)}.)"
