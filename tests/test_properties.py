"""Seeded property tests of our own parsers and state machines."""

import tempfile
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from daat_locus.agent.notation import Calls, Json
from daat_locus.config.settings import CheckpointSettings, Settings
from daat_locus.core import events as e
from daat_locus.core.plan import Step
from daat_locus.core.tool import Effect
from daat_locus.core.turn import Turn
from daat_locus.core.words import relevance, stems
from daat_locus.engine.drafts import Drafter
from daat_locus.engine.slots import common_length
from daat_locus.engine.text_stream import TextStream
from daat_locus.notes.notebook import Notebook
from daat_locus.runtime.decide import Action, decide, next_call
from daat_locus.store.checkpoints import Checkpoints
from daat_locus.tools.workers.table_values import classify

names = st.from_regex(r"[a-z_]{1,8}", fullmatch=True)
steps = st.builds(Step, tool=names, args=st.dictionaries(names, st.none() | st.booleans() | st.integers() | st.text()))
tokens = st.lists(st.sampled_from([0, 1, 256, 65536]))


@given(st.lists(steps, min_size=1))
def test_a_written_plan_reads_back(plan):
    assert Calls().read(Calls().write(plan)) == Json().read(Json().write(plan)) == plan


@given(st.text("ab€🦊"), st.text("ab€", min_size=1, max_size=3), st.integers(1, 5))
def test_streamed_text_ends_at_the_stop_however_the_bytes_are_split(text, stop, size):
    stream, data, shown = TextStream([stop]), text.encode(), ""
    for start in range(0, len(data), size):
        shown += "" if stream.stopped else stream.feed(data[start : start + size])
    assert shown + stream.flush() == text.partition(stop)[0]


@given(tokens, tokens)
def test_common_length(first, second):
    length = common_length(first, second)
    assert first[:length] == second[:length]
    assert length == min(len(first), len(second)) or first[length] != second[length]


@given(tokens)
def test_a_draft_continues_an_earlier_match(history):
    if draft := Drafter().propose(history):
        wanted = history[-2:] + draft
        assert any(history[start : start + len(wanted)] == wanted for start in range(len(history)))


@given(st.lists(st.integers(-(10**9), 10**9), min_size=1), st.sampled_from([",.", ".,", " ,", "'."]))
def test_amounts_read_the_same_in_each_locale(cents, marks):
    cells = [f"{amount / 100:,.2f}".translate(str.maketrans(",.", marks)) for amount in cents]
    assert [classify(cells).values[cell] for cell in cells] == [amount / 100 for amount in cents]


trees = st.dictionaries(
    st.sampled_from(["a", "b", "d/a", "d/e/a"]) | st.just("d"), st.sampled_from([b"", b"x\n", b"\0", None])
)


def lay_out(root, files):
    for path in sorted(root.rglob("*"), reverse=True):
        path.rmdir() if path.is_dir() else path.unlink()
    for name, data in files.items():
        if "d" not in files or not name.startswith("d/"):
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).symlink_to("nowhere") if data is None else (root / name).write_bytes(data)
    return snapshot(root)


def snapshot(root):
    return {path: path.read_bytes() if path.is_file() else path.is_symlink() for path in root.rglob("*")}


@given(trees, trees)
def test_any_change_to_a_tree_can_be_undone(before, after):
    with tempfile.TemporaryDirectory() as work, tempfile.TemporaryDirectory() as store:
        root, checkpoints = Path(work).resolve(), Checkpoints(Path(store), CheckpointSettings())
        expected = lay_out(root, before)
        checkpoints.take("turn", root, None)
        lay_out(root, after)
        _, kept = checkpoints.restore(root, checkpoints.changes_since("turn", root))
        assert kept == [] and snapshot(root) == expected


ENDINGS = {Action.CHAT, Action.DECLINE, Action.REPLY, Action.GIVE_UP, Action.ABANDON}


@given(st.data())
def test_every_turn_ends_and_no_write_starts_twice_unasked(data):
    def pick(*options):
        return data.draw(st.sampled_from(options))

    turn, write = Turn("t", e.TurnQueued(text="x")), Step(tool="write")
    change = e.Change(path="a", before=None, after=e.FileState(kind="file"))
    for _ in range(400):
        action = decide(turn, Settings())
        if action in ENDINGS:
            return
        attempt = turn.attempts[-1] if turn.attempts else None
        call = attempt and next_call(attempt)
        match action:
            case Action.CHOOSE_INTENT:
                turn.apply(e.IntentChosen(intent=pick("general", "edit", "chat"), runner_up=pick(None, "organize")))
            case Action.SWITCH_INTENT:
                turn.apply(e.IntentChosen(intent="organize"))
            case Action.PLAN:
                assert not (attempt and attempt.fault and attempt.changes and not attempt.rolled_back)
                turn.apply(
                    e.PlanMade(
                        steps=pick([], [write, write, Step(tool="final_answer")], [write, Step(tool="plan_more")])
                    )
                )
            case Action.CALL:
                assert call.started is None or call.finished.outcome == "unknown", "the gate asks about an unknown one"
                turn.apply(e.ToolStarted(index=call.index, step=write, effects=[Effect.WRITES_WORKSPACE]))
                finished = e.ToolFinished(
                    index=call.index, outcome=pick("ok", "error"), output="x", changes=pick([], [change])
                )
                turn.apply(finished if call.started else pick(finished, e.TurnStarted()))
            case Action.MARK_UNKNOWN:
                turn.apply(e.ToolFinished(index=call.index, outcome="unknown", output=""))
            case Action.ANSWER:
                turn.apply(e.AnswerDrafted(text=""))
            case Action.JUDGE:
                turn.apply(e.Judged(verdict="passed", action=pick("pass", "replan"), evidence=["x"]))
            case Action.ROLL_BACK:
                turn.apply(e.RolledBack(by="agent", changes=[]))
    raise AssertionError("the turn did not end")


WORDY = st.lists(st.sampled_from([*"box boxes boxing inbox the these thes 7 77 B Straße 门 _ -".split(), " "])).map(
    "".join
)


@given(WORDY, st.lists(WORDY, max_size=4))
def test_a_text_is_relevant_exactly_when_it_shares_a_stem(query, texts):
    assert [score > 0 for score in relevance(query, texts)] == [bool(stems(query) & stems(text)) for text in texts]


note_lines = st.lists(st.lists(st.sampled_from(["oak", "elm", "ash", "fir"]), max_size=3).map(" ".join), max_size=4)


@given(st.lists(st.tuples(st.sampled_from(["one", "two", "elm"]), st.none() | note_lines), max_size=8))
def test_the_index_of_the_notes_follows_every_edit(edits):
    def found(notebook):
        return sorted((line.title, line.text) for line in notebook.search("oak elm", 99))

    with tempfile.TemporaryDirectory() as folder:
        kept = Notebook(Path(folder))
        for number, (title, lines) in enumerate(edits):
            path = Path(folder, f"{title}.md")
            path.unlink(missing_ok=True)
            if lines is not None:
                path.write_text("\n".join(lines) + "\n" * number * 99)  # the clock may not tick between edits
            assert found(kept) == found(Notebook(Path(folder)))
