"""SQL over the tables in files."""

import asyncio
import base64
import csv
import io
import re
from pathlib import Path
from typing import Any, Literal

from daat_locus.core.errors import Invalid, NotFound
from daat_locus.core.plan import Attachment
from daat_locus.core.text import clip, inert_markdown
from daat_locus.core.tool import Arguments, Effect, Example, Name, Occasion, ToolResult, tool
from daat_locus.readers.tables.charts import MOST_POINTS
from daat_locus.readers.tables.writing import inert
from daat_locus.rehearsal.workspace import Workspace
from daat_locus.sandbox.paths import GLOB_CHARACTERS
from daat_locus.tools.child import in_child
from daat_locus.tools.previews import columns
from daat_locus.tools.reading import found

TABLE = re.compile(r"""(?i)\b(from|join)\s+(?:(['"`])(.+?\.\w+(?:#.+?)?)\2|([\w./*-]+\.[a-z]+\b))""")
SHEET = re.compile(r"(?i)(.+\.(?:xls[xm]?|ods))#(.+)")
SHOWN_ROWS = 20


class Query(Arguments):
    query: Name
    chart: Literal["", "bar", "line", "pie"] = ""


def _cell(value: Any) -> str:
    return "" if value is None else f"{round(value, 8):.15g}" if isinstance(value, float) else str(value)


@tool(
    Effect.READS,
    fence="sql",
    examples=[
        Example(
            "find",
            "hives/: harvest.csv, north.md",
            "how many kilos of heather honey did i get in august? see harvest.csv",
            [
                "```sql\nSELECT SUM(kg) FROM 'hives/harvest.csv' WHERE kind = 'heather' AND day LIKE '%-08-%'\n```",
                "SUM(kg)\n17.5",
                "Answer: 17.5 kg of heather honey in August.",
            ],
            shown="hives/harvest.csv (part of 31 lines):\nday,hive,kind,kg\n2025-06-02,north,clover,4.5\n…\n"
            "Columns: day (2025-06-02 to 2025-09-14), hive (north, south), kind (heather, clover), kg (1.5 to 9)",
        ),
        Example(
            ("find", "create"),
            "stall/: takings-2024.csv, takings-2025.csv",
            "plot what i paid out at the stall, month by month since the start",
            [
                "sql(\"SELECT substr(day, 1, 7) AS month, -SUM(sum) AS paid FROM 'stall/takings-*.csv' WHERE sum < 0 "
                'GROUP BY month", chart="line")',
                "month,paid\n2024-11,35\n2025-02,120",
                "Answer: You paid out 35 in November 2024 and 120 in February 2025.",
            ],
            shown="stall/takings-2025.csv:\nday,what,sum\n2025-02-01,honey sold,84\n2025-02-08,jars,-120",
        ),
        Example(
            "find",
            "choir/: members.csv, rota.md",
            "¿a qué voz pertenece más gente que aún no ha pagado?",
            [
                'read("choir/members.csv")',
                "surname;voice;paid\nOkoro;tenor;\nLind;alto;\nRuiz;tenor;\nAbe;alto;yes\nPo;tenor;",
                "Thought: I must count the rows where paid is empty, for each voice.\n"
                "```sql\nSELECT voice, COUNT(*) AS n FROM 'choir/members.csv' WHERE paid IS NULL GROUP BY voice "
                "ORDER BY n DESC\n```",
                "voice,n\ntenor,3\nalto,1",
                "Answer: A los tenores: 3 aún no han pagado.",
            ],
        ),
    ],
)
async def sql(args: Query, workspace: Workspace, occasion: Occasion) -> ToolResult:
    """Query CSV, JSON or spreadsheet files with SQLite: SELECT ... FROM 'folder/file.csv', or FROM 'folder/*.csv' for
    several that are alike. It cannot change them. chart is "bar", "line" or "pie"."""
    given = dict.fromkeys(match[3] or match[4] for match in TABLE.finditer(args.query))
    if not given:
        raise Invalid("The query names no file.", "Write FROM 'folder/file.csv'.")
    sources = {name: await asyncio.to_thread(_source, workspace, name) for name in given}
    tables = {name: _table_name(name, list(given)) for name in given}
    files = list(dict.fromkeys(file for names, _ in sources.values() for file in names))
    query = TABLE.sub(lambda match: f'{match[1]} "{tables[match[3] or match[4]]}"', args.query)
    result = await in_child(
        workspace, "tables.queries.query", files, {tables[name]: sources[name] for name in given}, query
    )
    rows = [[_cell(value) for value in row] for row in result["rows"]]
    if not any(map(any, rows)):
        shown = [await columns(workspace, name, occasion.request) for name in files[:2]]
        return ToolResult("\n".join(["No rows match.", *shown]), result["note"], sources=files)
    cut = f"[Cut: the first {len(rows)} of {result['count']} rows.]" * (result["count"] > len(rows))
    output = "\n".join(filter(None, [_as_csv([result["columns"], *rows]).rstrip("\n"), cut, result["note"]]))
    return ToolResult(
        output, result["note"], sources=files, attachments=await _attachments(workspace, args, result, rows)
    )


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
