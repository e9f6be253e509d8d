"""Each tool, on real files and in the real sandbox."""

import datetime
import json

import docx
import openpyxl
import pytest

from daat_locus.core.errors import Conflict, Invalid, NotFound
from daat_locus.sandbox.workspace import Workspace
from daat_locus.tools.commands import looks_read_only
from daat_locus.tools.registry import TOOLS
from daat_locus.tools.survey import survey
from tests.bench.tasks.check import lay_out
from tests.bench.tasks.fixtures import prose

PDF = (
    b"%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n"
    b"3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 99 99]/Contents 4 0 R/Resources<</Font<</F<</Type/Font"
    b"/Subtype/Type1/BaseFont/Helvetica>>>>>>>>endobj\n4 0 obj<</Length 32>>stream\nBT /F 9 Tf (Rent is 940) Tj ET  \n"
    b"endstream endobj\ntrailer<</Root 1 0 R>>\nstartxref\n0\n%%EOF"
)


@pytest.fixture
def use(sandbox, workspace):
    async def use(tool, **arguments):
        place = Workspace(workspace, sandbox, TOOLS[tool].effects, timezone="Asia/Tokyo")
        result = await TOOLS[tool].run(TOOLS[tool].parse(arguments), place)
        place.apply_edits()
        return result

    return use


def tree(workspace):
    return {str(path.relative_to(workspace)): path.read_text() for path in workspace.rglob("*") if path.is_file()}


async def test_an_unknown_argument_is_an_error_and_the_file_is_untouched(use, workspace):
    (workspace / "a").write_text("old")
    for arguments in ({"append": True}, {}):
        with pytest.raises(Invalid, match=r"append|already exists"):
            await use("write_file", path="a", text="new", **arguments)
    assert tree(workspace) == {"a": "old"}


@pytest.mark.parametrize(
    ("tool", "arguments", "before", "after"),
    [
        ("append_file", {"text": "c"}, "a\nb", "a\nb\nc\n"),
        ("prepend_file", {"text": "c"}, "a\n", "c\na\n"),
        ("overwrite_file", {"text": "c"}, "a\n", "c\n"),
        ("replace_text", {"old": "30", "new": r"\1"}, "30 300\n30\n", "\\1 300\n\\1\n"),
        ("change_value", {"key": "port", "value": "9"}, "port = 1 # why\nsport = 1\n", "port = 9 # why\nsport = 1\n"),
        ("change_value", {"key": "name", "value": "b"}, "  name: 'a'\n", "  name: 'b'\n"),
        ("delete_lines", {"containing": "al"}, "Al\nSally\n", "Sally\n"),
        ("sort_lines", {"order": "ascending"}, "b10\nB9\na\n", "a\nB9\nb10\n"),
        ("sort_lines", {"order": "descending"}, "-1\n2.5\n10\n", "10\n2.5\n-1\n"),
        ("reverse_lines", {}, "a\nb", "b\na"),
        ("delete_duplicate_lines", {}, "b\na\nb\n", "b\na\n"),
        ("delete_empty_lines", {}, "a\n \nb\n", "a\nb\n"),
        ("delete_line_at", {"position": "last"}, "a\nb\n", "a\n"),
        ("convert_case", {"to": "upper"}, "é\n", "É\n"),
    ],
)
async def test_an_edit_keeps_line_ends_bom_and_mode(use, workspace, tool, arguments, before, after):
    path = workspace / "a.txt"
    for start, end in (("", "\n"), ("\ufeff", "\r\n")):
        path.write_bytes((start + before.replace("\n", end)).encode())
        path.chmod(0o751)
        await use(tool, path="a.txt", **arguments)
        assert path.read_bytes() == (start + after.replace("\n", end)).encode() and path.stat().st_mode & 0o777 == 0o751


async def test_an_ambiguous_or_breaking_edit_is_refused(use, workspace):
    (workspace / "a.json").write_text('{"a": {"n": 1}, "b": {"n": 2}}')
    with pytest.raises(Invalid, match="2 times"):
        await use("change_value", path="a.json", key="n", value="3")
    with pytest.raises(Invalid, match="syntax"):
        await use("append_file", path="a.json", text="x")


async def test_patterns_touch_only_what_they_match_and_overwrite_nothing(use, workspace):
    lay_out({"files": {"a.JPG": "a", "b.txt": "b", "sub/c.jpg": "c", "sub/.hidden": "h"}}, workspace)
    await use("move", files="*.jpg", to="pics")
    await use("copy", files="sub", to="twin")
    await use("move", files="twin/c.jpg", to="d.jpg")
    await use("delete_files", files="sub")
    assert tree(workspace) == {"pics/a.JPG": "a", "b.txt": "b", "twin/d.jpg": "c", "twin/.hidden": "h"}
    with pytest.raises(Conflict):
        await use("move", files="b.txt", to="twin/d.jpg")
    with pytest.raises(NotFound):
        await use("delete_files", files="*.zip")
    with pytest.raises(Invalid, match="whole workspace"):
        await use("delete_files", files=".")


async def test_deleting_a_link_leaves_its_target(use, workspace):
    lay_out({"files": {"real/a": "a"}}, workspace)
    (workspace / "link").symlink_to("real")
    await use("delete_files", files="link")
    assert [path.name for path in workspace.iterdir()] == ["real"] and tree(workspace) == {"real/a": "a"}


async def test_a_fact_deep_in_a_long_file_is_found_and_counts_are_whole(use, workspace):
    (workspace / "big.txt").write_text(prose(20_000, at_18000="The safe opens with 7731."))
    result = await use("read_file", path="big.txt", request="What opens the safe in big.txt?")
    assert "7731" in result.output and "[Cut" in result.output and len(result.output) < 1000
    assert (await use("count", unit="lines", files="big.txt")).output == "20000"
    assert "19999 lines" in (await use("search_text", text="week", files=".")).summary
    assert (await use("read_lines", path="big.txt", first=-2000, last=-2000)).output == "The safe opens with 7731."


async def test_pdf_and_word_files_are_read(use, workspace):
    (workspace / "a.pdf").write_bytes(PDF)
    document = docx.Document()
    document.add_paragraph("Rent is 950")
    document.save(workspace / "b.docx")
    assert "Rent is 940" in (await use("read_file", path="a.pdf")).output
    assert "2 files" in (await use("search_text", text="rent", files=".")).summary


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("0.1 + 0.2", "0.3"),
        ("2 ** 70", str(2**70)),
        ("10 / 3", "3.33333333333"),
        ("-7 % 3", "2"),
        ("sqrt(2) ^ 2", "2"),
        ("round(2.5)", "3"),
    ],
)
async def test_arithmetic_is_exact(use, expression, value):
    assert (await use("calculate", expression=expression)).output == value


async def test_only_arithmetic_is_calculated(use):
    with pytest.raises(Invalid, match="cannot be calculated"):
        await use("calculate", expression="open('x')")
    with pytest.raises(Conflict, match="zero"):
        await use("calculate", expression="1 / 0")


async def test_dates(use):
    assert (await use("days_between", start="2024-03-01", end="2024-02-01")).output == "29"
    assert (
        await use("add_to_date", date="2024-01-31", amount=1, unit="months", direction="after")
    ).output == "2024-02-29"
    assert "JST" in (await use("weekday", date="today")).summary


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
    assert (await use("query_table", path="a.csv", sql="SELECT SUM(unit_cost) FROM t")).output == "1209.5"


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
        await use("query_table", path="a.csv", sql=sql)


async def test_json_and_xlsx_are_tables(use, workspace):
    (workspace / "a.json").write_text(json.dumps({"rows": [{"on": True, "size": {"n": 0.125}}, {"on": False}]}))
    assert (await use("query_table", path="a.json", sql="SELECT size_n FROM t WHERE on_ = true")).output == "0.125"
    book = openpyxl.Workbook()
    for row in (["Report"], [], ["day", "n"], [datetime.date(2024, 2, 1), 1.125], [datetime.date(2023, 5, 9), 2]):
        book.active.append(row)
    book.save(workspace / "a.xlsx")
    assert (await use("query_table", path="a.xlsx", sql="SELECT n FROM t WHERE day > '2024-01-01'")).output == "1.125"


@pytest.mark.parametrize(
    ("command", "reads"),
    [
        ("ls -l | wc", True),
        ("git log", True),
        ("git push", False),
        ("ls > a", False),
        ("ls; rm a", False),
        ("cat $(x)", False),
    ],
)
def test_the_guess_at_read_only_commands(command, reads):
    assert looks_read_only(command) == reads


async def test_a_survey_finds_names_patterns_columns_and_lines(sandbox, workspace):
    lay_out({"files": {"old/My List.txt": "eggs\nmilk\n", "a.log": "", "t.csv": "City,N\nOslo,1\nBern,2\n"}}, workspace)
    found = await survey(
        Workspace(workspace, sandbox), "Put Bern from t.csv, the logs and milk of my list.txt in new.md."
    )
    assert (sorted(found.named), found.missing, found.patterns) == (["old/My List.txt", "t.csv"], ["new.md"], ["*.log"])
    views = {view.path: view for view in found.focus}
    assert views["t.csv"].columns[0].examples == ["Bern"] and views["old/My List.txt"].lines == ["milk"]
    assert found.covers("a.log") and not found.covers("other.txt")
