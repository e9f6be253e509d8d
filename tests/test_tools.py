"""Each tool, on real files and in the real sandbox."""

import docx
import pytest

from daat_locus.core.errors import Conflict, Invalid, NotFound
from daat_locus.tools.catalogue import built_in_tools
from tests.bench.tasks.check import lay_out

TOOLS = built_in_tools()
PDF = (
    b"%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n"
    b"3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 99 99]/Contents 4 0 R/Resources<</Font<</F<</Type/Font"
    b"/Subtype/Type1/BaseFont/Helvetica>>>>>>>>endobj\n4 0 obj<</Length 32>>stream\nBT /F 9 Tf (Rent is 940) Tj ET  \n"
    b"endstream endobj\ntrailer<</Root 1 0 R>>\nstartxref\n0\n%%EOF"
)


def tree(workspace):
    return {str(path.relative_to(workspace)): path.read_text() for path in workspace.rglob("*") if path.is_file()}


async def test_an_unknown_argument_is_an_error_and_the_file_is_untouched(use, workspace):
    (workspace / "a").write_text("old")
    with pytest.raises(Invalid, match="append"):
        await use("write", path="a", text="new", append=True)
    assert tree(workspace) == {"a": "old"}


async def test_a_file_that_was_not_read_is_shown_instead_of_overwritten(use, workspace):
    (workspace / "a").write_text("old")
    result = await use("write", path="a", text="new")
    assert not result.ok and "old" in result.output and result.sources == ["a"]
    assert tree(workspace) == {"a": "old"}


async def test_patterns_touch_only_what_they_match_and_overwrite_nothing(use, workspace):
    lay_out({"files": {"a.JPG": "a", "b.txt": "b", "sub/c.jpg": "c", "sub/.hidden": "h"}}, workspace)
    await use("move", path="*.jpg", to="pics")
    await use("copy", path="sub", to="twin")
    await use("move", path="twin/c.jpg", to="d.jpg")
    await use("delete", path="sub")
    assert tree(workspace) == {"pics/a.JPG": "a", "b.txt": "b", "twin/d.jpg": "c", "twin/.hidden": "h"}
    with pytest.raises(Conflict):
        await use("move", path="b.txt", to="twin/d.jpg")
    with pytest.raises(NotFound):
        await use("delete", path="*.zip")
    with pytest.raises(Invalid, match="whole workspace"):
        await use("delete", path=".")


async def test_deleting_a_link_leaves_its_target(use, workspace):
    lay_out({"files": {"real/a": "a"}}, workspace)
    (workspace / "link").symlink_to("real")
    await use("delete", path="link")
    assert [path.name for path in workspace.iterdir()] == ["real"] and tree(workspace) == {"real/a": "a"}


async def test_pdf_and_word_files_are_read(use, workspace):
    (workspace / "a.pdf").write_bytes(PDF)
    document = docx.Document()
    document.add_paragraph("Rent is 950")
    document.save(workspace / "b.docx")
    assert "Rent is 940" in (await use("read", path="a.pdf")).output
    assert "2 files" in (await use("search", text="rent", path=".")).output


def test_there_are_twenty_tools_at_most():
    assert len(TOOLS) <= 20


@pytest.mark.parametrize(
    ("tool", "arguments", "before", "after"),
    [
        ("append", {"text": "c"}, "a\nb", "a\nb\nc\n"),
        ("write", {"text": "c", "seen": ["a.txt"]}, "a\n", "c\n"),
        ("edit", {"old": "30", "new": r"\1", "all": True}, "30 300\n30\n", "\\1 300\n\\1\n"),
        ("edit", {"old": "milk", "new": ""}, "- oat milk\n- [ ] milk\n- tea\n", "- oat milk\n- tea\n"),
        ("edit", {"old": "port = 1", "new": "port = 9"}, "port = 1 # why\nsport = 1\n", "port = 9 # why\nsport = 1\n"),
    ],
)
async def test_an_edit_keeps_line_ends_bom_and_mode(use, workspace, tool, arguments, before, after):
    path = workspace / "a.txt"
    for start, end in (("", "\n"), ("\ufeff", "\r\n")):
        path.write_bytes((start + before.replace("\n", end)).encode())
        path.chmod(0o751)
        await use(tool, path="a.txt", **arguments)
        assert path.read_bytes() == (start + after.replace("\n", end)).encode() and path.stat().st_mode & 0o777 == 0o751


async def test_an_edit_matches_one_place_or_says_why_not(use, workspace):
    (workspace / "a.json").write_text('{"a": {"n": 1},\n"b": {"n": 2}}')
    with pytest.raises(Invalid, match="2 times"):
        await use("edit", path="a.json", old='"n"', new='"m"')
    with pytest.raises(Invalid, match=r'(?s)closest lines.*"b"'):
        await use("edit", path="a.json", old='"b": {"n": 3}', new="")
    with pytest.raises(Invalid, match="syntax"):
        await use("append", path="a.json", text="x")


async def test_a_long_file_is_paged_and_a_fact_deep_in_it_is_found(use, workspace):
    lines = [f"In week {number} nothing happened." for number in range(20_000)]
    lines[18_000] = "The safe opens with 7731."
    (workspace / "big.txt").write_text("\n".join(lines))
    first = (await use("read", path="big.txt", request="What opens the safe?")).output
    assert "7731" in first and "[Page 1 of" in first and len(first) < 2400
    last_shown = first.partition("\n[Page")[0].rpartition("\n")[2]
    assert (await use("read", path="big.txt", page=2)).output.startswith(lines[lines.index(last_shown) + 1])
    assert "19999 lines" in (await use("search", text="week")).output


async def test_a_program_knows_common_names_the_zone_and_the_line_that_failed(use, workspace):
    assert (await use("python", code='datetime.now().astimezone().tzname() + Path("a").name')).output == "JSTa"
    (workspace / "a.csv").write_text("Cost\n1\n")
    failed = await use("python", code='x = 1\nprint(load_table("a.csv")["cost"])')
    assert not failed.ok and failed.output.startswith("In `print(load_table") and "Cost\n1" in failed.output
