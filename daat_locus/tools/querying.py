"""SQL over the tables in files."""

import asyncio
import base64
import csv
import io
import re
from datetime import datetime
from pathlib import Path
from typing import Any, Literal
from zoneinfo import ZoneInfo

from daat_locus.core.errors import Conflict, Invalid, NotFound
from daat_locus.core.names import DELIMITED
from daat_locus.core.plan import Attachment
from daat_locus.core.text import clip, inert_markdown
from daat_locus.core.tool import Arguments, Effect, Example, Name, Occasion, ToolResult, tool
from daat_locus.readers.tables.charts import MOST_POINTS
from daat_locus.readers.tables.database import Sources
from daat_locus.readers.tables.writing import inert
from daat_locus.readers.text import with_plain_line_ends
from daat_locus.rehearsal.workspace import Workspace
from daat_locus.sandbox.paths import GLOB_CHARACTERS
from daat_locus.tools.child import in_child
from daat_locus.tools.previews import columns
from daat_locus.tools.reading import found
from daat_locus.tools.text_files import rewrite

TABLE = re.compile(r"""(?i)\b(from|join|into|update|table)\s+(?:(['"`])(.+?\.\w+(?:#.+?)?)\2|([\w./*-]+\.[a-z]+\b))""")
SHEET = re.compile(r"(?i)(.+\.(?:xls[xm]?|ods))#(.+)")
CHANGE = re.compile(r"(?i)(?:^|;)\s*(?:insert|update|delete|alter|create)\b")
CREATION = re.compile(r"""(?is)\s*create\s+(?:or\s+replace\s+)?table\s+['"`]?([^'"`]+?)['"`]?\s+as\s+(.+)""")
CHANGED_TABLE = re.compile(r'(?i)\b(?:into|update|table|delete\s+from) "([^"]+)"')
NOW = re.compile(r"(?i)'now'|\bcurrent_date\b")
SHOWN_ROWS = 20
# What the examples are shown.
HARVEST = (
    "hives/harvest.csv (part of 31 lines):\nday,hive,kind,kg\n2025-06-02,north,clover,4.5\n…\n"
    "Columns: day (2025-06-02 to 2025-09-14), hive (north, south), kind (heather, clover), kg (1.5 to "
    "9)"
)
MEMBERS = (
    "choir/members.csv:\nname,voice,subs,phone\nUgo Okoro,bass,paid,555-0171\nBodil "
    "Lind,soprano,due,555-0172\nPat Ruiz,tenor,due,555-0173\nPat Abe,alto,paid,555-0174"
)
TAKINGS = (
    "stall/takings-2025.csv:\nday,what,sum\n2025-02-01,honey sold,84.00\n2025-02-08,jars,-120.00\n"
    "Columns: day (2025-02-01 to 2025-02-08), what (honey sold, jars), sum (-120 to 84), spent (120 to 120), "
    "received (84 to 84)"
)
PRICES = "stall/prices.csv:\nitem,range,price\ncandle,wax,3.00\njar,honey,6.00\npolish,wax,4.20"


class Query(Arguments):
    query: Name
    chart: Literal["", "bar", "line", "pie"] = ""

    def effects(self, declared: frozenset[Effect]) -> frozenset[Effect]:
        return declared | {Effect.WRITES_WORKSPACE} if CHANGE.search(self.query) else declared


def _cell(value: Any) -> str:
    return "" if value is None else f"{round(value, 8):.15g}" if isinstance(value, float) else str(value)


@tool(
    Effect.READS,
    fence="sql",
    examples=[
        Example(
            ("find in table", "find"),
            "",
            "how many kilos of heather honey did i get in august?",
            [
                "```sql\nSELECT SUM(kg) FROM 'hives/harvest.csv' WHERE kind = 'heather' AND day LIKE '%-08-%'\n```",
                "SUM(kg)\n17.5",
                "Answer: 17.5 kg of heather honey in August.",
            ],
            shown=HARVEST,
        ),
        Example(
            "find in table",
            "",
            "what part does Bodil sing",
            [
                "Answer: Bodil Lind sings soprano.",
            ],
            shown=MEMBERS,
        ),
        Example(
            "find in table",
            "",
            "plot what i paid out at the stall, month by month since the start",
            [
                "sql(\"SELECT substr(day, 1, 7) AS month, SUM(spent) AS paid FROM 'stall/takings-*.csv' "
                'GROUP BY month", chart="line")',
                "month,paid\n2024-11,35\n2025-02,120",
                "Answer: You paid out 35 in November 2024 and 120 in February 2025.",
            ],
            shown=f"{TAKINGS}\nstall/takings-2024.csv has the same columns. All such files are 'stall/takings-*.csv'.",
        ),
        Example(
            "find in table",
            "",
            "what did i lay out most for this year?",
            [
                "```sql\nSELECT what, spent FROM 'stall/takings-2025.csv' ORDER BY spent DESC LIMIT 1\n```",
                "what,spent\njars,120",
                "Answer: Jars, at 120.",
            ],
            shown=TAKINGS,
        ),
        Example(
            "find in table",
            "",
            "¿qué colmena rinde más de media, sin contar el trébol?",
            [
                "```sql\nSELECT hive, AVG(kg) AS mean FROM 'hives/harvest.csv' WHERE kind != 'clover' GROUP "
                "BY hive ORDER BY mean DESC\n```",
                "hive,mean\nsouth,6.2\nnorth,4",
                "Answer: La colmena south, con 6,2 kg de media.",
            ],
            shown=HARVEST,
        ),
        Example(
            "find in table",
            "",
            "how long since i last took honey",
            [
                "```sql\nSELECT julianday(date('now')) - julianday(MAX(day)) AS days FROM 'hives/harvest.csv'\n```",
                "days\n30",
                "Answer: 30 days.",
            ],
            shown=HARVEST,
        ),
        Example(
            "find in table",
            "",
            "what's my stock worth?",
            [
                "```sql\nSELECT SUM(s.count * p.price) AS worth FROM 'stall/stock.csv' s JOIN "
                "'stall/prices.csv' p ON s.item = p.item\n```",
                "worth\n54",
                "Answer: It is worth 54.",
            ],
            shown="stall/stock.csv:\nitem,count\njar,7\ncandle,4\n\nstall/prices.csv:\nitem,range,price\n"
            "candle,wax,3.00\njar,honey,6.00\npolish,wax,4.20",
        ),
        Example(
            "edit table",
            "",
            "bought 3 boxes of wicks today, 12.40 each",
            [
                "Thought: A new row. It is a cost, and costs are negative in this file.\n```sql\nINSERT INTO "
                "'stall/takings.csv' (day, what, sum) VALUES (date('now'), 'wicks', -3 * 12.40)\n```",
                "Changed `stall/takings.csv` (1 line added, 0 removed).\n+2025-10-14,wicks,-37.20",
                "Done.",
            ],
            shown="stall/takings.csv:\nday,what,sum\n2025-02-01,honey sold,84.00\n2025-02-08,jars,-120.00",
        ),
        Example(
            "edit table",
            "",
            "put in what i took from the north hive",
            [
                "Thought: A new row needs the kg, and the user has not given it.\nAsk: How many kg did you "
                "take, and of which kind?",
            ],
            shown=HARVEST,
        ),
        Example(
            "edit table",
            "",
            "unser Bass singt jetzt Tenor",
            [
                "Thought: The bass is Ugo Okoro, and his voice changes.\n```sql\nUPDATE 'choir/members.csv' "
                "SET voice = 'tenor' WHERE name = 'Ugo Okoro'\n```",
                "Changed `choir/members.csv` (1 line added, 1 removed).",
                "Done.",
            ],
            shown=MEMBERS,
        ),
        Example(
            "edit table",
            "",
            "everything in wax goes up by 50 cents",
            [
                "Thought: The price changes in the rows whose range is wax.\n```sql\nUPDATE "
                "'stall/prices.csv' SET price = price + 0.5 WHERE range = 'wax'\n```",
                "Changed `stall/prices.csv` (2 lines added, 2 removed).",
                "Done.",
            ],
            shown=PRICES,
        ),
        Example(
            ("edit table", "delete"),
            "",
            "Pat has left the choir",
            [
                "Thought: One row should go, and two are called Pat.\nAsk: Which one: Pat Ruiz or Pat Abe?",
            ],
            shown=MEMBERS,
        ),
        Example(
            "edit table",
            "",
            "no more polish. how many things does that leave me?",
            [
                "Thought: One row goes. Then I count the rest.\n```sql\nDELETE FROM 'stall/prices.csv' WHERE "
                "item = 'polish'\n```",
                "Changed `stall/prices.csv` (0 lines added, 1 removed).",
                "```sql\nSELECT COUNT(*) FROM 'stall/prices.csv'\n```",
                "COUNT(*)\n2",
                "Answer: That leaves 2.",
            ],
            shown=PRICES,
        ),
        Example(
            "edit table",
            "",
            "i want to see the price of a dozen in there too",
            [
                "Thought: A new column, from the price.\n```sql\nALTER TABLE 'stall/prices.csv' ADD COLUMN "
                "dozen;\nUPDATE 'stall/prices.csv' SET dozen = price * 12\n```",
                "Changed `stall/prices.csv` (4 lines added, 4 removed).",
                "Done.",
            ],
            shown=PRICES,
        ),
        Example(
            "edit table",
            "",
            "dearest first in the price list, and drop the polish",
            [
                "Thought: The same file gets its rows in a new order, without one.\n```sql\nCREATE TABLE "
                "'stall/prices.csv' AS SELECT * FROM 'stall/prices.csv' WHERE item != 'polish' ORDER BY price "
                "DESC\n```",
                "Changed `stall/prices.csv` (1 line added, 2 removed).",
                "Done.",
            ],
            shown=PRICES,
        ),
        Example(
            "create",
            "choir/: members.csv, rota.md",
            "a phone list of who still owes subs, as chase.csv",
            [
                "Thought: The rows come from a table, so a query makes the file. It goes in choir/.\n```sql\n"
                "CREATE TABLE 'choir/chase.csv' AS SELECT name, phone FROM 'choir/members.csv' WHERE subs = "
                "'due'\n```",
                "Created `choir/chase.csv`.",
                "Done.",
            ],
            shown=MEMBERS,
        ),
    ],
)
async def sql(args: Query, workspace: Workspace, occasion: Occasion) -> ToolResult:
    """SQLite on CSV, JSON or spreadsheet files: SELECT ... FROM 'folder/file.csv', or FROM 'folder/*.csv' for several
    that are alike. INSERT, UPDATE, DELETE and ALTER change a CSV file. CREATE TABLE 'new.csv' AS SELECT saves rows as
    CSV or JSON. chart is "bar", "line" or "pie"."""
    creation = CREATION.fullmatch(args.query)
    statement = _in_local_time(creation[2] if creation else args.query, occasion)
    given = dict.fromkeys(match[3] or match[4] for match in TABLE.finditer(statement))
    if not given:
        raise Invalid("The query names no file.", "Write FROM 'folder/file.csv'.")
    tables = {name: _table_name(name, list(given)) for name in given}
    sources = {tables[name]: await asyncio.to_thread(_source, workspace, name) for name in given}
    files = list(dict.fromkeys(file for names, _ in sources.values() for file in names))
    query = TABLE.sub(lambda match: f'{match[1]} "{tables[match[3] or match[4]]}"', statement)
    if creation:
        return await _create(workspace, creation[1], files, sources, query)
    if CHANGE.search(statement):
        return await _change(workspace, files, sources, query, occasion)
    result = await in_child(workspace, "tables.queries.query", files, sources, query)
    rows = [[_cell(value) for value in row] for row in result["rows"]]
    if not any(map(any, rows)):
        shown = [await columns(workspace, name, occasion.request, True) for name in files[:2]]
        return ToolResult("\n".join(["No rows match.", *shown]), result["note"], sources=files)
    cut = f"[Cut: the first {len(rows)} of {result['count']} rows.]" * (result["count"] > len(rows))
    output = "\n".join(filter(None, [_as_csv([result["columns"], *rows]).rstrip("\n"), cut, result["note"]]))
    return ToolResult(
        output, result["note"], sources=files, attachments=await _attachments(workspace, args, result, rows)
    )


def _in_local_time(statement: str, occasion: Occasion) -> str:
    now = datetime.now(ZoneInfo(occasion.timezone))
    return NOW.sub(lambda found: f"'{now:%F %T}'" if found[0][0] == "'" else f"'{now:%F}'", statement)


async def _create(workspace: Workspace, name: str, files: list[str], sources: Sources, query: str) -> ToolResult:
    if not name.lower().endswith((*DELIMITED, ".json")):
        raise Invalid(f"{name} is no CSV or JSON file.", "For another kind, write a program.")
    path = workspace.paths.writable(name)
    # Records come back flat, so a JSON file is never replaced.
    if workspace.kind(path) and ((name := workspace.paths.name(path)) not in files or name.lower().endswith(".json")):
        raise Conflict(f"{name} already exists, so nothing was changed.", "Choose another name.")
    return await _saved(
        workspace, name, await in_child(workspace, "tables.statements.create", files, sources, query, name), files
    )


async def _change(
    workspace: Workspace, files: list[str], sources: Sources, query: str, occasion: Occasion
) -> ToolResult:
    """It changes the table that it names first."""
    target, (names, _) = next(iter(sources.items()))
    if len(names) != 1 or not names[0].lower().endswith(DELIMITED):
        raise Invalid("A statement can change one CSV file.", "For anything else, write a program.")
    if any(name != target for name in CHANGED_TABLE.findall(query)):
        raise Invalid("Change one file at a time.")
    before = await asyncio.to_thread(workspace.draft.state, names[0])
    made = await in_child(workspace, "tables.statements.change", files, sources, query, target)
    result = await _saved(workspace, names[0], made, files)
    if await asyncio.to_thread(workspace.draft.state, names[0]) == before:
        raise Invalid("That changed no row.", await columns(workspace, names[0], occasion.request))
    return result


async def _saved(workspace: Workspace, name: str, made: dict[str, str], files: list[str]) -> ToolResult:
    await asyncio.to_thread(rewrite, workspace, name, lambda _: with_plain_line_ends(made["text"]))
    return ToolResult(made["note"], made["note"], sources=files)


def _source(workspace: Workspace, name: str) -> tuple[list[str], str]:
    """Its files, and the sheet that follows a #."""
    file, sheet = (named[1], named[2]) if (named := SHEET.fullmatch(name)) else (name, "")
    if not GLOB_CHARACTERS.search(file) or workspace.kind(workspace.root / file):
        return [found(workspace, file)], sheet
    if not (files := workspace.matching(file)):
        raise NotFound(f"There are no files that match {file}.")
    return files, sheet


def _as_csv(rows: list[list[str]]) -> str:
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
    return text.getvalue()


async def _attachments(
    workspace: Workspace, args: Query, result: dict[str, Any], rows: list[list[str]]
) -> list[Attachment]:
    made, header, keep = [], result["columns"], workspace.draft.store.copies.keep_bytes
    if len(rows) > 1:
        lines = [
            f"| {' | '.join(inert_markdown(clip(cell, 80)) for cell in row)} |" for row in [header, *rows[:SHOWN_ROWS]]
        ]
        more = f"\n\nThose are the first {SHOWN_ROWS} of {result['count']} rows." * (len(rows) > SHOWN_ROWS)
        shown = "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]]) + more
        data = _as_csv([list(map(inert, row)) for row in [header, *rows]]).encode("utf-8-sig")
        made.append(
            Attachment(name="result.csv", content=await asyncio.to_thread(keep, data), shown=shown * (not args.chart))
        )
    if args.chart:
        picture = await in_child(
            workspace, "tables.charts.draw", [], args.chart, header, result["rows"][: MOST_POINTS + 1]
        )
        made.append(Attachment(name="chart.png", content=await asyncio.to_thread(keep, base64.b64decode(picture))))
    return made


def _table_name(name: str, files: list[str]) -> str:
    """A model qualifies a column by the file's stem."""
    stem = Path(name).stem
    return (stem if sum(Path(other).stem.casefold() == stem.casefold() for other in files) == 1 else name).replace(
        '"', ""
    )
