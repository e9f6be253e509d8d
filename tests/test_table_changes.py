"""SQL that changes a table or makes one, through the real tool and sandbox."""

import json
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from daat_locus.core.errors import Problem

BANK = (
    "Konto 7\r\nTag;Was;Betrag\r\n"
    '13.01.2026;"Brot; frisch";-3,50\r\n14.01.2026;Müller Bau;-1.200,00\r\nSumme;;-1.203,50\r\n'
)
PEOPLE = "name,phone,fee\nIda Roe,5550101,£5.00\nUgo Po,5550102,£7.50"


@pytest.fixture
def run(use, workspace):
    (workspace / "bank.csv").write_bytes(BANK.encode("cp1252"))
    (workspace / "p.csv").write_text(PEOPLE)

    async def run(query, name="p.csv"):
        await use("sql", query=query)
        return (workspace / name).read_bytes().decode("cp1252" if name == "bank.csv" else "utf-8")

    return run


@pytest.mark.parametrize(
    ("query", "old", "new"),
    [
        ("UPDATE 'bank.csv' SET betrag = betrag * 2 WHERE was = 'brot'", "-3,50\r", "-7,00\r"),
        ("DELETE FROM 'bank.csv' WHERE betrag < -100", "14.01.2026;Müller Bau;-1.200,00\r\n", ""),
        ("INSERT INTO 'bank.csv' VALUES ('2026-02-03', '=1+A1', -2.5)", "Summe", "03.02.2026;'=1+A1;-2,50\r\nSumme"),
    ],
)
async def test_a_statement_changes_its_rows_in_the_files_own_form_and_no_other_byte(run, query, old, new):
    assert await run(query, "bank.csv") == BANK.replace(old, new)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("UPDATE 'p.csv' SET fee = fee + 1 WHERE name = 'Ida'", PEOPLE.replace("£5.00", "£6.00")),
        ("UPDATE 'p.csv' SET phone = '0770' WHERE name = 'Ida Roe'", PEOPLE.replace("5550101", "0770")),
        ("INSERT INTO p.csv VALUES ('Bo, Jr', 1, 2)", PEOPLE + '\n"Bo, Jr",1,£2.00\n'),
        (
            "DELETE FROM 'p.csv' WHERE fee > 6; INSERT INTO 'p.csv' VALUES ('A', 1, 2), ('B', 3, 4)",
            "name,phone,fee\nIda Roe,5550101,£5.00\nA,1,£2.00\nB,3,£4.00\n",
        ),
        (
            "ALTER TABLE 'p.csv' ADD COLUMN twice\nUPDATE 'p.csv' SET twice = fee * 2",
            "name,phone,fee,twice\nIda Roe,5550101,£5.00,10\nUgo Po,5550102,£7.50,15\n",
        ),
        (
            "CREATE TABLE 'p.csv' AS SELECT * FROM 'p.csv' ORDER BY fee DESC",
            "name,phone,fee\nUgo Po,5550102,£7.50\nIda Roe,5550101,£5.00\n",
        ),
    ],
)
async def test_units_zeros_columns_and_order(run, query, expected):
    assert await run(query) == expected


async def test_a_query_is_saved_under_the_tables_own_titles(run):
    select = "AS SELECT was, betrag FROM 'bank.csv' WHERE betrag < -100"
    assert await run(f"CREATE TABLE 'out/big.csv' {select}", "out/big.csv") == "Was;Betrag\nMüller Bau;-1.200,00\n"
    assert json.loads(await run(f"CREATE TABLE 'big.json' {select}", "big.json")) == [
        {"Was": "Müller Bau", "Betrag": -1200}
    ]


async def test_merged_files_get_no_further_column_and_records_keep_their_truth_values(run, workspace):
    (workspace / "p2.csv").write_text("name,phone,fee\nAl,5550103,£1.00\n")
    merged = await run("CREATE TABLE 'all.csv' AS SELECT * FROM 'p*.csv'", "all.csv")
    assert merged == PEOPLE + "\nAl,5550103,£1.00\n"
    (workspace / "u.json").write_text('[{"n": "a", "on": true}, {"n": "b", "on": false}]')
    made = await run("CREATE TABLE 'v.json' AS SELECT * FROM 'u.json' WHERE n = 'a'", "v.json")
    assert json.loads(made)[0]["on"] is True
    with pytest.raises(Problem, match="already exists"):
        await run("CREATE TABLE 'u.json' AS SELECT * FROM 'u.json'")


async def test_now_is_the_persons_own_time(use, run):
    result = await use("sql", query="SELECT strftime('%Y-%m-%d %H', 'now') FROM 'p.csv' LIMIT 1")
    said = datetime.strptime(result.output.split("\n")[1], "%Y-%m-%d %H").replace(tzinfo=ZoneInfo("Asia/Tokyo"))
    assert 0 <= (datetime.now(said.tzinfo) - said).total_seconds() < 4000


@pytest.mark.parametrize("days", ["MAX(tag) - MIN(tag)", "MAX(date('2026-01-14') - bank.tag)"])
async def test_one_date_less_another_is_a_number_of_days(use, run, days):
    result = await use("sql", query=f"SELECT 'tag - tag' AS a, {days} AS b FROM 'bank.csv'")
    assert result.output.startswith("a,b\ntag - tag,1\n")


async def test_a_shortened_name_is_matched_by_whole_words_and_the_reply_says_so(use, run):
    result = await use("sql", query="SELECT SUM(betrag) FROM 'bank.csv' WHERE was = 'muller'")
    assert "\n-1200\n" in result.output and 'I took "muller" to mean "Müller Bau".' in result.summary
    assert (await use("sql", query="SELECT * FROM 'bank.csv' WHERE was = 'Müll'")).output.startswith("No rows")


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("UPDATE 'p.csv' SET fee = 1 WHERE name = 'Al'", "changed no row"),
        ("INSERT INTO 'p.csv' (name, phone) VALUES ('Al', 1)", "lacks its fee"),
        ("CREATE TABLE 'bank.csv' AS SELECT * FROM 'p.csv'", "already exists"),
        ("CREATE TABLE 'p.csv' AS SELECT * FROM 'p.csv' WHERE fee > 99", "No rows match"),
        ("DELETE FROM 'p.csv'; DELETE FROM 'bank.csv'", "one file at a time"),
        ("UPDATE '*.csv' SET fee = 1", "one CSV file"),
        ("UPDATE 'p.csv' SET fee = 1; DROP TABLE 'p.csv'", "no such table"),
        ("UPDATE 'p.csv' SET fee = 1; ATTACH 'x.db' AS x", "too many attached"),
    ],
)
async def test_a_statement_that_cannot_be_right_changes_nothing(run, workspace, query, cause):
    with pytest.raises(Problem, match=cause):
        await run(query)
    assert (workspace / "p.csv").read_text() == PEOPLE and len(list(workspace.iterdir())) == 2
