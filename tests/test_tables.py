"""Tables as banks and people keep them, through the tools."""

import datetime
import json
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from daat_locus.core.errors import Conflict, Invalid
from daat_locus.readers.tables import writing
from daat_locus.readers.tables.grid import from_text
from daat_locus.readers.tables.queries import query
from daat_locus.readers.tables.structure import find_table
from tests.bench.tasks.check import lay_out

CASES = Path(__file__).parent / "fixtures" / "cases"


async def value(use, path, query):
    return (await use("sql", query=query.replace("FROM t", f"FROM '{path}'"))).output.split("\n")[1]


async def test_a_column_of_whole_numbers_takes_a_fraction_and_the_rest_keep_their_spelling(use, workspace):
    (workspace / "a.csv").write_text("id,n\n9007199254740993,5\n2,70\n")
    await use("python", code='t = load_table("a.csv")\nt.loc[t.n < 9, "n"] *= 1.5\nsave_table(t, "a.csv")')
    assert (workspace / "a.csv").read_text() == "id,n\n9007199254740993,7.5\n2,70\n"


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


async def test_a_program_writes_a_table_back_in_its_own_form(use, workspace):
    text = "\ufeffPrices;;\r\nItem;Day;Cost\r\njar;24.12.2025;1,50\r\nwax;25.12.2025;2,00\r\ntea;;\r\n"
    (workspace / "a.csv").write_bytes(text.encode())
    code = 'df = load_table("a.csv")\ndf.loc[df.Day > "2025-12-24", "Cost"] *= 2\nsave_table(df, "a.csv")'
    assert (await use("python", code=code)).ok
    assert (workspace / "a.csv").read_bytes() == text.replace("2,00", "4,00").encode()


async def test_a_query_joins_files_and_takes_titles_as_they_are_written(use, workspace):
    lay_out({"files": {"x/jobs.csv": "Who,Hours Worked\nAl,2\nBo,3\n", "rates.csv": "who,rate\nal,10\n"}}, workspace)
    query = "SELECT SUM(\"Hours Worked\" * rate) FROM x/jobs.csv JOIN 'rates.csv' r ON r.who = jobs.who"
    assert (await use("sql", query=query)).output.endswith("\n20")


def asked(path, sql):
    result = query({path.name: str(path)}, {"t": ([path.name], "")}, sql)
    return result["rows"][0][0], result["note"]


@pytest.mark.parametrize(
    ("name", "column", "total", "note"),
    [
        ("giro.csv", "column4", -912, "no header"),
        ("excel1252.csv", "amount", 10, ""),
        ("unicode16.csv", "amount", 10, ""),
        ("savings.csv", "withdrawals_sgd", 42, "4 lines above"),
        ("brokerage.csv", "amount", 552.5, "Transactions Total"),
        ("budget.xlsx", "amount", 2400, "January, February"),
    ],
)
def test_reported_files_give_the_right_total(name, column, total, note):
    found, said = asked(CASES / name, f"SELECT SUM({column}) FROM t")
    assert found == pytest.approx(total) and note in said


@pytest.mark.parametrize(
    ("text", "total", "note"),
    [
        (",a,n\n0,x,5\n1,y,8\n", 13, ""),
        (",n\nx,5\ny,8\n", 13, ""),
        ("a,n\nx,10.25\ny,20.5\nYhteensä,30.75\n", 30.75, "Yhteensä"),
        ("a,n\nx,1\ny,2\nz,3\n", 6, "Counted"),
        ("a,b,n\nf,x,1\nf,y,2\nFood,,3\nr,x,10\nRent,,10\nAll,,13\n", 13, "Food 3"),
        ("a,n\nx,10\ny,20\nfood,30\nx,5\ny,7\nrent,12\nall,42\n", 42, "rent 12"),
        ("a,b,n\nAll,,30\nx,p,10\ny,q,5\nz,r,15\n", 30, "All 30"),
        ("d,w,n\n2026-01-13,a,5\n2026-01-14,b,6\nClosing balance,,911\n", 11, "Closing"),
        ("d,w,n\n2026-01-13,a,5\n2026-01-14,b,6\n,c,9\n", 20, "Counted"),
        ("w,k,n\na,b,5\nc,d,6\n\nPrinted on 3 May, page 1\n", 11, "footer"),
        ("Account,12345\nBalance,900\n\nd,n\n2026-01-13,5\n2026-01-14,6\n2026-01-15,9\n", 20, "above"),
        ("a,n\nx,5\na,n\ny,6\n", 11, ""),
        ("a;n\nx;1.200\ny;980\n", 2180, "thousands"),
        ("a;n;k\nx;1.200;0.5\ny;2.500;1.25\n", 3.7, ""),
        ("a,n\nx,12.50 DR\ny,100.00 CR\n", 87.5, "negative"),
        ("a,n\nx,50.00\ny,20.00CR\nz,5.00\n", 35, "negative"),
        ('a,n\nx,5\n"12 inch pizza,7\nz,9\nw,"2"\n', 23, "line 3"),
        ('a,n\n"two\nlines",5\nz,9\n', 14, ""),
        ("a,n\nx,5\ny,#DIV/0!\nz,9\n", 14, "#DIV/0!"),
        ("a,n\nx,-5\ny,100\nz,-9\n", 86, "the negative to -14.00"),
    ],
)
def test_what_surrounds_a_table_is_told_from_its_rows_and_named(tmp_path, text, total, note):
    (tmp_path / "a.csv").write_text(text)
    found, said = asked(tmp_path / "a.csv", "SELECT SUM(n) FROM t")
    assert found == pytest.approx(total) and note in said and (note or not said)


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("d,n\n02/01/2026 14:30,1\n25/01/2026 9:05,2\n", "2026-01-02 14:30:00"),
        ("d,paid\n02/01/2026,25/01/2026\n03/04/2026,03/05/2026\n", "2026-01-02"),
        ("d,n\n1/2/2026 2:30 PM,1\n1/25/2026 9:05 AM,2\n", "2026-01-02 14:30:00"),
        ('d,n\n2. März 2026,1\n"Jan 5, 2026",2\n', "2026-01-05"),
        ("date,n\n46024,1\n46030,2\n", "2026-01-02"),
    ],
)
def test_dates_are_read_however_they_are_spelled(tmp_path, text, first):
    (tmp_path / "a.csv").write_text(text)
    assert asked(tmp_path / "a.csv", f"SELECT MIN({text.partition(',')[0]}) FROM t")[0] == first


def test_a_bare_extreme_comes_with_its_row_and_places_sort_by_their_number(tmp_path):
    (tmp_path / "a.csv").write_text("race,place\nx,9th\ny,10th\nz,2nd\n")
    sources = ({"a.csv": str(tmp_path / "a.csv")}, {"t": (["a.csv"], "")})
    assert query(*sources, "SELECT MAX(place) FROM t")["rows"] == [("10th", "y", "10th")]
    both = "SELECT place FROM t WHERE race = 'x'\nSELECT place FROM t WHERE race = 'z';"
    assert query(*sources, both)["rows"] == [("9th",), ("2nd",)]


def test_years_can_be_titles(tmp_path):
    (tmp_path / "a.csv").write_text("item,2024,2025\nx,5,6\ny,7,9\n")
    assert asked(tmp_path / "a.csv", 'SELECT SUM("2025") FROM t') == (15, "")


@pytest.mark.parametrize(
    ("text", "key"), [("a,n\nx,€5\ny,£7\nz,1 EUR\n", "n_currency"), ("c,n\nEUR,5\nGBP,7\nEUR,1\n", "c")]
)
async def test_currencies_are_not_added_together(use, workspace, text, key):
    (workspace / "a.csv").write_text(text)
    with pytest.raises(Invalid, match="currencies"):
        await value(use, "a.csv", "SELECT SUM(n) FROM t")
    assert await value(use, "a.csv", f"SELECT {key}, SUM(n) FROM t GROUP BY 1") == "EUR,6"


async def test_sheets_with_merged_cells_errors_and_formulas_that_were_never_worked_out(use, workspace):
    book = openpyxl.Workbook()
    rows = [
        ["kind", "qty", "price", "cost"],
        ["food", 2, 1.5, "=B2*C2"],
        [None, 3, 2, "=B3*C3"],
        ["rent", 1, "#N/A", 9],
    ]
    for row in [*rows, ["All", None, None, "=SUM(D2:D4)"]]:
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    for row in (["who", "age"], ["Al", "=VLOOKUP(1,A1:B2,2)"], ["Bo", 4]):
        (book["People"] if "People" in book else book.create_sheet("People")).append(row)
    book.save(workspace / "a.xlsx")
    assert await value(use, "a.xlsx", "SELECT SUM(cost) FROM t WHERE kind = 'food'") == "9"
    result = await use("sql", query="SELECT SUM(cost), SUM(price) FROM 'a.xlsx'")
    assert "18,3.5" in result.output and all(word in result.summary for word in ("not People", "All 18", "#N/A"))
    assert await value(use, "a.xlsx#people", "SELECT COUNT(who) FROM t") == "2"
    with pytest.raises(Conflict, match="without its value"):
        await value(use, "a.xlsx", "SELECT SUM(age) FROM t")


async def test_a_pattern_stacks_files_and_a_result_comes_as_a_table_a_file_and_a_chart(use, workspace, home):
    lay_out({"files": {"b/1.csv": "who,n\n=cmd|x,1\nBo,2\n", "b/2.csv": "n;who\n5;Bo\n"}}, workspace)
    sql = "SELECT who, SUM(n) AS n FROM 'b/*.csv' GROUP BY who"
    (table,) = (await use("sql", query=sql)).attachments
    assert table.shown == "| who | n |\n|---|---|\n| =cmd\\|x | 1 |\n| Bo | 7 |"
    assert (home.checkpoints / "blobs" / table.content).read_text("utf-8-sig") == "who,n\n'=cmd|x,1\nBo,7\n"
    _, chart = (await use("sql", query=sql, chart="bar")).attachments
    assert (home.checkpoints / "blobs" / chart.content).read_bytes().startswith(b"\x89PNG")


TITLE, HEADER, TOTAL = "Konto;4711\r\n\r\n", '"Tag";"Wer";"Betrag"\r\n', ";Summe;1.207,50\r\n"
LATER, EARLIER = '"03.01.2026";"Café\r\nSüd";"1.200,5"\r\n', '"02.01.2026";"Bäckerei Müller";"7,00"\r\n'


async def test_sorting_filtering_and_adding_keep_the_files_own_form(use, workspace):
    (workspace / "a.csv").write_bytes((TITLE + HEADER + LATER + EARLIER + TOTAL).encode("cp1252"))
    code = 't = load_table("a.csv")\nsave_table(t.sort_values("Tag"), "a.csv")\nsave_table(t[t.Betrag < 9], "b.csv")'
    assert (await use("python", code=code)).ok
    assert (workspace / "a.csv").read_bytes().decode("cp1252") == TITLE + HEADER + EARLIER + LATER + TOTAL
    assert (workspace / "b.csv").read_bytes().decode("cp1252") == HEADER + EARLIER
    await use("append", path="a.csv", text="04.01.2026,=1+1 für,3")
    added = '"04.01.2026";"\'=1+1 für";"3"\r\n'
    assert (workspace / "a.csv").read_bytes().decode("cp1252") == TITLE + HEADER + EARLIER + LATER + added + TOTAL
    with pytest.raises(Conflict, match="has no '猫'"):
        await use("append", path="a.csv", text="05.01.2026;猫;3")


async def test_a_cell_becomes_a_formula_only_if_the_person_wrote_it(use, workspace):
    await use("write", path="a.csv", text="a,b\n=HYPERLINK(x),-5\n=A1,+44 7700\n", request="and put =A1 in")
    assert (workspace / "a.csv").read_text() == "a,b\n'=HYPERLINK(x),-5\n=A1,+44 7700\n"


cells = st.sampled_from(["x", "a b", '"q"', '"a,b;c"', '"two\nlines"', '"say ""hi"""'])
amounts = st.sampled_from(["1.5", "1.50", '"7"', "-0.25", ""])


@given(st.lists(st.tuples(cells, cells, amounts), min_size=1, max_size=6), st.sampled_from(",;\t"), st.randoms())
def test_rows_that_are_only_reordered_stay_byte_for_byte(rows, separator, chance):
    lines = [separator.join(row) + "\n" for row in rows]
    header = separator.join("abn") + "\n"
    table = find_table(from_text(header + "".join(lines), "utf-8", "a.csv"))
    typed = [(n, [table.typed(i).values.get(cell) for i, cell in enumerate(row)]) for n, row in enumerate(table.rows)]
    chance.shuffle(typed)
    written = writing.whole_text(table, table.header, typed, is_replaced=True)
    assert sorted(from_text(written, "", "").sources[1:]) == sorted(lines)


@given(st.lists(st.tuples(cells, cells, amounts), min_size=1, max_size=6), st.sampled_from(",;\t"), st.integers(0, 5))
def test_taking_one_row_out_leaves_every_other_line_as_it_was(rows, separator, gone):
    lines = [separator.join(row) + "\n" for row in ["abn", *rows]]
    table = find_table(from_text("".join(lines), "utf-8", "a.csv"))
    typed = [(n, [table.typed(i).values.get(cell) for i, cell in enumerate(row)]) for n, row in enumerate(table.rows)]
    left = [line for place, line in enumerate(lines) if place not in table.places[gone : gone + 1]]
    assert writing.with_rows_changed(table, [row for row in typed if row[0] != gone]) == "".join(left)


ACCOUNT = "what,amount\nrent,-900.00\npay,2000.00\nfood,-45.50\n"


@pytest.mark.parametrize(
    ("query", "result"),
    [
        ("SELECT SUM(spent) FROM t", "945.5"),
        ("SELECT SUM(received) AS received FROM t", "2000"),
        ("SELECT what FROM t ORDER BY spent DESC LIMIT 1", "rent"),
        ("SELECT -SUM(amount) AS spent FROM t WHERE amount < 0 GROUP BY amount < 0 HAVING spent > 940", "945.5"),
    ],
)
async def test_signed_amounts_can_be_asked_for_as_spent_and_received(use, workspace, query, result):
    (workspace / "a.csv").write_text(ACCOUNT)
    assert await value(use, "a.csv", query) == result


@pytest.mark.parametrize(
    "text", ["day,low\nMon,-3.5\nTue,2\n", "what,amount\n" + "tea,3.00\nbus,2.10\n" * 3 + "payment,-20.00\n"]
)
async def test_other_figures_and_a_cards_statement_have_no_such_columns(use, workspace, text):
    (workspace / "a.csv").write_text(text)
    with pytest.raises(Invalid, match="no such column: spent"):
        await value(use, "a.csv", "SELECT SUM(spent) FROM t")
