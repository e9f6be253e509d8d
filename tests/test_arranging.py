"""Selecting files, naming them by a rule, and archives."""

import os
import time
import zipfile

import pytest

from daat_locus.core.errors import Problem
from tests.test_tools import tree

# Each with its age in days and its size.
FILES = {"in/a.log": (40, 10), "in/b KEEP.log": (90, 10), "in/c.txt": (2, 3000), "in/sub/d.log": (99, 10)}


@pytest.fixture(autouse=True)
def files(workspace):
    for name, (days, size) in FILES.items():
        (workspace / name).parent.mkdir(parents=True, exist_ok=True)
        (workspace / name).write_text(name.ljust(size))
        os.utime(workspace / name, (time.time() - days * 86400,) * 2)


@pytest.mark.parametrize(
    ("selection", "gone"),
    [
        ({"path": "in", "older_than_days": 30}, {"in/a.log", "in/b KEEP.log"}),
        ({"path": "in/*.log", "older_than_days": 30, "but": "keep"}, {"in/a.log"}),
        ({"path": "in/*", "but": "*.txt, in/a.log"}, {"in/b KEEP.log"}),
        ({"path": "in/*", "newer_than_days": 50, "older_than_days": 3}, {"in/a.log"}),
        ({"path": "in/*.log", "but": "c.txt"}, {"in/a.log", "in/b KEEP.log"}),
        ({"path": "in", "over_kb": 2}, {"in/c.txt"}),
    ],
)
async def test_only_files_that_meet_every_condition_go(use, workspace, selection, gone):
    await use("delete", **selection)
    assert FILES.keys() - tree(workspace).keys() == gone


@pytest.mark.parametrize(
    ("tool", "arguments", "cause"),
    [
        ("delete", {"path": "in/*", "but": "kepe"}, "No file there fits"),
        ("delete", {"path": "in", "older_than_days": 400}, "meets those conditions"),
        ("move", {"path": "in/*.log", "to": "all.{ext}"}, "already exists"),
    ],
)
async def test_a_doubtful_selection_or_a_clash_of_names_changes_nothing(use, workspace, tool, arguments, cause):
    with pytest.raises(Problem, match=cause):
        await use(tool, **arguments)
    assert tree(workspace).keys() == FILES.keys()


@pytest.mark.parametrize(
    ("to", "names"),
    [
        ("run-{n:02d}", {"in/run-01.log", "in/run-02.log"}),
        ("by/{ext}/", {"by/log/a.log", "by/log/b KEEP.log"}),
        ("old/{year}-{month}_{name}", {"old/2020-02_a.log", "old/2020-02_b KEEP.log"}),
        ("{stem}.txt", {"in/a.txt", "in/b KEEP.txt"}),
    ],
)
async def test_names_by_a_rule_keep_the_type_and_use_the_persons_zone(use, workspace, to, names):
    for name in FILES:
        os.utime(workspace / name, (1580500800,) * 2)  # still January in UTC
    await use("move", path="in/*.log", to=to)
    assert tree(workspace).keys() == {"in/c.txt", "in/sub/d.log", *names}


@pytest.mark.parametrize("archive", ["x.zip", "x.tar.gz"])
async def test_a_program_packs_and_unpacks_and_overwrites_nothing(use, workspace, archive):
    before = tree(workspace)
    await use("python", code=f'pack("in", "{archive}")\nunpack("{archive}", "out")\nunpack("{archive}", only="d.log")')
    assert all((workspace / "out" / name).read_text() == text for name, text in before.items())
    assert (workspace / "d.log").read_text() == before["in/sub/d.log"]
    (workspace / "d.log").write_text("newer")
    assert "already exists" in (await use("python", code=f'unpack("{archive}", only="d.log")')).output
    assert (workspace / "d.log").read_text() == "newer"


async def test_a_program_takes_patterns_and_never_turns_a_file_into_a_folders_name(use, workspace):
    await use("python", code='pack("in/*.log", "x.zip")\nmove("in/*.log", "logs")\nmove("in/c.txt", "texts")')
    assert zipfile.ZipFile(workspace / "x.zip").namelist() == ["a.log", "b KEEP.log"]
    assert (workspace / "logs/a.log").is_file() and (workspace / "texts/c.txt").is_file()
