"""Seeded property tests of our own parsers and state machines."""

import tempfile
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from daat_locus.agent.decide import Action, decide, interrupted_call, open_calls
from daat_locus.agent.notation import Move, Written
from daat_locus.config.settings import CheckpointSettings, Settings
from daat_locus.core import events as e
from daat_locus.core.plan import Step
from daat_locus.core.tool import Effect
from daat_locus.core.turn import Turn
from daat_locus.engine.slots import common_length
from daat_locus.engine.text_stream import TextStream
from daat_locus.notes.notebook import Notebook
from daat_locus.readers.tables.values import classify
from daat_locus.rehearsal import applying
from daat_locus.rehearsal.draft import Draft
from daat_locus.rehearsal.stages import CopyStage
from daat_locus.store.checkpoints import Checkpoints
from daat_locus.store.transition import Transition
from daat_locus.tools.catalogue import built_in_tools
from daat_locus.undo.files import FilePlan

tokens = st.lists(st.sampled_from([0, 1, 256, 65536]))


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
    return {
        path.relative_to(root): path.read_bytes() if path.is_file() else path.is_symlink() for path in root.rglob("*")
    }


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


NOTATION = Written(built_in_tools())
texts = st.text(st.sampled_from('a "\\\n(),=`é'))
edits = st.fixed_dictionaries({"path": texts, "old": texts, "new": texts}, optional={"all": st.booleans()})


@given(st.lists(st.builds(Step, tool=st.just("edit"), args=edits) | st.just(Step(tool="recall")), min_size=1))
def test_a_written_move_reads_back(steps):
    assert NOTATION.read(NOTATION.write(Move(steps))) == Move(steps)


@given(trees, trees, trees)
def test_what_is_applied_is_what_was_rehearsed_and_it_can_be_undone(start, middle, end):
    with tempfile.TemporaryDirectory() as folder:
        root, store = Path(folder, "work").resolve(), Checkpoints(Path(folder, "store"), CheckpointSettings())
        root.mkdir()
        original = expected = lay_out(root, start)
        made = []
        for number, files in enumerate((middle, end)):
            draft, scratch = Draft(root, store, made), Path(folder, str(number))
            scratch.mkdir()
            stage = CopyStage(draft, scratch)
            assert snapshot(stage.workspace) == expected
            expected = lay_out(stage.workspace, files)
            stage.collect()
            made += draft.since_start()
        assert snapshot(root) == original
        draft = Draft(root, store, made)
        store.take("turn", root, applying.outstanding(draft))
        applying.apply(draft, applying.outstanding(draft))
        assert snapshot(root) == expected and applying.outstanding(draft) == []
        plan = FilePlan(root, store, store.changes_since("turn", root))
        assert plan.kept | Transition(root, store, plan.shifts).run() == {} and snapshot(root) == original


@given(st.data())
def test_every_turn_ends_and_applies_only_a_draft_that_was_checked(data):
    def pick(*options):
        return data.draw(st.sampled_from(options))

    turn, write = Turn("t", e.TurnQueued(text="x")), Step(tool="write")
    change, effects = e.Change(path="a", before=None, after=e.FileState(kind="file")), [Effect.WRITES_WORKSPACE]
    for _ in range(400):
        attempt = turn.attempts[-1] if turn.attempts else None
        match decide(turn, Settings(), 12):
            case Action.REPLY:
                assert not turn.draft
                return
            case Action.GIVE_UP | Action.ABANDON:
                return
            case Action.LOOK:
                turn.apply(e.IntentChosen(intent="edit"))
            case Action.MOVE:
                turn.apply(e.PlanMade(steps=pick([], [write, write], [Step(tool="final_answer")])))
                if turn.attempts[-1].plan.steps and not turn.attempts[-1].calls:
                    turn.apply(e.AnswerDrafted(text=""))
            case Action.CALL:
                index = open_calls(attempt)[0].index
                assert all(call.succeeded for call in attempt.calls[:index])
                turn.apply(e.ToolStarted(index=index, step=write, effects=effects, rehearsed=True))
                finished = e.ToolFinished(
                    index=index, outcome=pick("ok", "error"), output="x", rehearsed=pick([], [change])
                )
                turn.apply(pick(finished, finished, e.TurnStarted()))
            case Action.CHECK:
                action = pick("pass", "replan")
                turn.apply(e.Judged(verdict="passed", action=action, evidence=["x"], drops_draft=pick(True, False)))
            case Action.APPLY:
                assert attempt.judged.action == "pass" and interrupted_call(turn) is None
                turn.apply(e.ToolStarted(index=0, step=write, effects=effects))
                turn.apply(pick(e.ToolFinished(index=0, outcome=pick("ok", "blocked"), output="x"), e.TurnStarted()))
            case Action.MARK_UNKNOWN:
                turn.apply(e.ToolFinished(index=0, outcome="unknown", output=""))
    raise AssertionError("the turn did not end")
