"""Each tool, on real files and in the real sandbox."""

import datetime
import json
import shutil

import docx
import openpyxl
import pytest

from daat_locus.config.settings import CheckpointSettings
from daat_locus.core.errors import Conflict, Invalid, NotFound
from daat_locus.core.tool import Occasion
from daat_locus.rehearsal import applying
from daat_locus.rehearsal.draft import Draft
from daat_locus.rehearsal.workspace import Workspace
from daat_locus.store.checkpoints import Checkpoints
from daat_locus.tools.catalogue import built_in_tools
from tests.bench.tasks.check import lay_out

TOOLS = built_in_tools()
PDF = (
    b"%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n"
    b"3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 99 99]/Contents 4 0 R/Resources<</Font<</F<</Type/Font"
    b"/Subtype/Type1/BaseFont/Helvetica>>>>>>>>endobj\n4 0 obj<</Length 32>>stream\nBT /F 9 Tf (Rent is 940) Tj ET  \n"
    b"endstream endobj\ntrailer<</Root 1 0 R>>\nstartxref\n0\n%%EOF"
)


@pytest.fixture
def use(sandbox, workspace, home):
    async def use(tool, request="", seen=(), **arguments):
        draft = Draft(workspace, Checkpoints(home.checkpoints, CheckpointSettings()))
        provided = [
            Workspace(draft, sandbox, TOOLS[tool].effects),
            Occasion("", request, "Asia/Tokyo", 2400, frozenset(seen)),
        ]
        result = await TOOLS[tool].run(TOOLS[tool].parse(arguments), provided)
        applying.apply(draft, applying.outstanding(draft))
        return result

    return use


async def value(use, path, query):
    return (await use("sql", query=query.replace("FROM t", f"FROM '{path}'"))).output.partition("\n")[2]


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


@pytest.mark.parametrize("kind", ["zip", "gztar"])
async def test_reading_an_archive_lists_it(use, workspace, tmp_path, kind):
    lay_out({"files": {"d/a.txt": "four"}}, tmp_path / "packed")
    name = shutil.make_archive(workspace / "old", kind, tmp_path / "packed", "d")
    assert (await use("read", path=name)).output.endswith("\nd/a.txt, 4 bytes")


async def test_a_column_of_whole_numbers_takes_a_fraction_and_the_rest_keep_their_spelling(use, workspace):
    (workspace / "a.csv").write_text("id,n\n9007199254740993,5\n2,70\n")
    await use("python", code='t = read_table("a.csv")\nt.loc[t.n < 9, "n"] *= 1.5\nwrite_table(t, "a.csv")')
    assert (workspace / "a.csv").read_text() == "id,n\n9007199254740993,7.5\n2,70\n"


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


@pytest.mark.parametrize(
    "text",
    [
        "Item,Unit Cost\na,1200.5\nb,9\n",
        "\ufeffitem;unit cost\r\na;1.200,50\r\nb;9,00\r\n",
        'Costs for May,\n,\n\nItem,Unit Cost\na,"$1,200.50"\n\nb,$9.00\nc,n/a\nTotal,1209.5\n',
        "sep=|\nitem|unit cost\na|1200.5\nb|10\nc|(1)\n",
        "item\tunit cost\na\t 1 200,5\nb\t9\n",
    ],
)
async def test_a_table_as_people_save_it_gives_the_same_total(use, workspace, text):
    (workspace / "a.csv").write_bytes(text.encode())
    assert await value(use, "a.csv", "SELECT SUM(unit_cost) FROM t") == "1209.5"


@pytest.mark.parametrize(
    ("text", "sql", "cause"),
    [
        ("a;n\nx;1,200\ny;3,400\n", "SELECT SUM(n) FROM t", "decimals or thousands"),
        ("a,n\nx,1\ny,two\nz,3\n", "SELECT MAX(n) FROM t", '"two"'),
        ("d,n\n01/02/2024,1\n03/04/2024,2\n", "SELECT MIN(d) FROM t", "day or month"),
        ("a,n\nx,1\ny,2,5\nz,3\n", "SELECT SUM(n) FROM t", "more cells"),
    ],
)
async def test_an_ambiguous_table_names_the_cause(use, workspace, text, sql, cause):
    (workspace / "a.csv").write_text(text)
    with pytest.raises(Conflict, match=cause):
        await value(use, "a.csv", sql)


async def test_json_and_xlsx_are_tables(use, workspace):
    (workspace / "a.json").write_text(json.dumps({"rows": [{"on": True, "size": {"n": 0.125}}, {"on": False}]}))
    assert await value(use, "a.json", "SELECT size_n FROM t WHERE on_ = true") == "0.125"
    book = openpyxl.Workbook()
    for row in (["Report"], [], ["day", "n"], [datetime.date(2024, 2, 1), 1.125], [datetime.date(2023, 5, 9), 2]):
        book.active.append(row)
    book.save(workspace / "a.xlsx")
    assert await value(use, "a.xlsx", "SELECT n FROM t WHERE day > '2024-01-01'") == "1.125"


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
    failed = await use("python", code='x = 1\nprint(read_table("a.csv")["cost"])')
    assert not failed.ok and failed.output.startswith("In `print(read_table") and "Cost\n1" in failed.output


async def test_a_program_writes_a_table_back_in_its_own_form(use, workspace):
    text = "\ufeffPrices;;\r\nItem;Day;Cost\r\njar;24.12.2025;1,50\r\nwax;25.12.2025;2,00\r\ntea;;\r\n"
    (workspace / "a.csv").write_bytes(text.encode())
    code = 'df = read_table("a.csv")\ndf.loc[df.Day > "2025-12-24", "Cost"] *= 2\nwrite_table(df, "a.csv")'
    assert (await use("python", code=code)).ok
    assert (workspace / "a.csv").read_bytes() == text.replace("2,00", "4,00").encode()


async def test_a_query_joins_files_and_takes_titles_as_they_are_written(use, workspace):
    lay_out({"files": {"x/jobs.csv": "Who,Hours Worked\nAl,2\nBo,3\n", "rates.csv": "who,rate\nal,10\n"}}, workspace)
    query = "SELECT SUM(\"Hours Worked\" * rate) FROM x/jobs.csv JOIN 'rates.csv' r ON r.who = jobs.who"
    assert (await use("sql", query=query)).output.endswith("\n20")
