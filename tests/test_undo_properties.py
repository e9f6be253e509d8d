"""Random trees, changes, a person's edits and a kill at any system call: no content may vanish."""

import os
import signal
import sys
import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from daat_locus.config.settings import CheckpointSettings
from daat_locus.core.errors import Conflict
from daat_locus.core.names import spell, unspell
from daat_locus.rehearsal import applying
from daat_locus.rehearsal.draft import Draft
from daat_locus.rehearsal.stages import CopyStage
from daat_locus.store.checkpoints import Checkpoints
from daat_locus.store.diffs import CHUNK, diff, with_diffs
from daat_locus.store.transition import Transition
from daat_locus.undo.files import FilePlan

names = st.sampled_from(["a", "b", "d", "d/a", "d/e", "d/e/a", "f/a", "caf\udce9", "caf\udce8"])
trees = st.dictionaries(names, st.sampled_from([b"one\n", b"two\n", b"one\nmore\n", b"\0", None]), max_size=6)
edits = st.lists(names, max_size=2)
kills = st.integers(1, 60)
WRITES = {"rename", "replace", "unlink", "rmdir", "mkdir", "chmod", "utime", "link", "symlink", "write", "fsync"}


def put(root, name, data):
    """None is a link. A name that cannot be had is passed over."""
    try:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        if (root / name).is_symlink() or (root / name).is_file():
            (root / name).unlink()
        (root / name).symlink_to("nowhere") if data is None else (root / name).write_bytes(data)
    except OSError:
        return False
    return True


def lay_out(root, files):
    for path in sorted(root.rglob("*"), reverse=True):
        path.rmdir() if path.is_dir() else path.unlink()
    for name, data in files.items():
        put(root, name, data)


def snapshot(root):
    return {
        str(path.relative_to(root)): path.read_bytes() if path.is_file() else path.is_symlink()
        for path in root.rglob("*")
    }


def killed_at(number, work):
    """In a process of its own, so that nothing is cleaned up on the way out."""
    if child := os.fork():
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) in (0, -signal.SIGKILL)
        return
    left = [number]

    def count(_, event, function):
        if event == "c_call" and function.__name__ in WRITES:
            left[0] -= 1
            if not left[0]:
                os.kill(os.getpid(), signal.SIGKILL)

    try:
        sys.setprofile(count)
        work()
        os._exit(0)
    finally:
        os._exit(1)


@settings(max_examples=200)
@given(trees, trees, st.booleans(), kills, edits, kills, edits)
def test_no_content_vanishes(start, end, is_linked, first_kill, first_edits, second_kill, second_edits):
    with tempfile.TemporaryDirectory() as folder:
        root, store = Path(folder, "work").resolve(), Checkpoints(Path(folder, "store"), CheckpointSettings())
        root.mkdir()
        lay_out(root, start)
        if is_linked and (root / "a").is_file():
            Path(folder, "twin").hardlink_to(root / "a")
        original, mine = snapshot(root), {}

        def edit(names):
            store.tidy(["turn"])
            for name in names:
                if put(root, name, data := f"mine {len(mine)}".encode()):
                    mine[name] = data
                    overwritten.add(data_before.get(name))

        draft, overwritten = Draft(root, store), set()
        stage = CopyStage(draft, Path(tempfile.mkdtemp(dir=folder)))
        lay_out(stage.workspace, end)
        stage.collect()
        store.take("turn", root, changes := applying.outstanding(draft))
        killed_at(first_kill, lambda: applying.apply(draft, changes))
        data_before = snapshot(root)
        edit(first_edits)
        try:
            applying.apply(draft, applying.outstanding(draft))
        except Conflict:
            assert mine
        made = [each for each in store.changes_since("turn", root) if applying.is_drafted(draft, each.path, each.after)]
        plan = FilePlan(root, store, made)
        shifts = plan.shifts
        killed_at(second_kill, Transition(root, store, shifts).run)
        data_before = snapshot(root)
        edit(second_edits)
        kept = plan.kept | Transition(root, store, shifts).run()

        now = snapshot(root)
        assert mine.items() <= now.items(), "the person's work stays where it is"
        saved = {path.read_bytes() for path in Path(folder, "store/blobs").iterdir()}
        assert {data for data in original.values() if isinstance(data, bytes)} <= {*now.values(), *saved, *overwritten}
        assert not any(".partial-" in name for name in now)
        if not mine:
            assert kept == {} and now == original
            assert not Path(folder, "twin").exists() or Path(folder, "twin").samefile(root / "a")


@given(st.lists(st.sampled_from([b"\\", b"x", b"e9", b"5c", b"\xe9", "é".encode()])).map(b"".join))
def test_any_name_is_spelled_as_text_and_reads_back(raw):
    assert os.fsencode(unspell(spell(os.fsdecode(raw)).encode().decode())) == raw


@settings(max_examples=25)
@given(st.integers(0, CHUNK // 2), st.integers(0, 3), st.integers(0, 3))
def test_the_diff_of_a_large_file_is_that_of_the_whole(place, removed, added):
    lines = [b"line %d\n" % number for number in range(CHUNK // 2)]
    old, new = b"".join(lines), b"".join([*lines[:place], *[b"new\n"] * added, *lines[place + removed :]])
    with tempfile.TemporaryDirectory() as folder:
        root, store = Path(folder, "work").resolve(), Checkpoints(Path(folder, "store"), CheckpointSettings())
        put(root, "a", old)
        store.take("turn", root, None)
        put(root, "a", new)
        for change in with_diffs(store.changes_since("turn", root), lambda state: store.copies.path(state.content)):
            assert (change.diff, change.lines_added, change.lines_removed) == diff("a", old, new)
            assert change.share_lost < 0.01
