"""SQL over the tables in files."""

import asyncio
import csv
import io
import re
from pathlib import Path
from typing import Any

from daat_locus.core.errors import Invalid
from daat_locus.core.tool import Arguments, Effect, Example, Name, Occasion, ToolResult, tool
from daat_locus.rehearsal.workspace import Workspace
from daat_locus.tools.child import in_child
from daat_locus.tools.previews import columns
from daat_locus.tools.reading import found

TABLE = re.compile(r"""(?i)\b(from|join)\s+(?:(['"`])(.+?\.\w+)\2|([\w./-]+\.[a-z]+\b))""")


class Query(Arguments):
    query: Name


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
    """Query CSV, JSON or spreadsheet files with SQLite: SELECT ... FROM 'folder/file.csv'. It cannot change them."""
    given = dict.fromkeys(match[3] or match[4] for match in TABLE.finditer(args.query))
    if not given:
        raise Invalid("The query names no file.", "Write FROM 'folder/file.csv'.")
    names = {name: await asyncio.to_thread(found, workspace, name) for name in given}
    files = list(dict.fromkeys(names.values()))
    tables = {name: _table_name(name, files) for name in files}
    query = TABLE.sub(lambda match: f'{match[1]} "{tables[names[match[3] or match[4]]]}"', args.query)
    result = await in_child(workspace, "tables.query", files, tables, query)
    rows = [[_cell(value) for value in row] for row in result["rows"]]
    if not any(map(any, rows)):
        shown = [await columns(workspace, name, occasion.request) for name in files]
        return ToolResult("\n".join(["No rows match.", *shown]), sources=files)
    table = io.StringIO()
    csv.writer(table, lineterminator="\n").writerows([result["columns"], *rows])
    cut = f"[Cut: the first {len(rows)} of {result['count']} rows.]" * (result["count"] > len(rows))
    return ToolResult(f"{table.getvalue()}{cut}".rstrip("\n"), result["note"], sources=files)


def _table_name(name: str, files: list[str]) -> str:
    """A model qualifies a column by the file's stem."""
    stem = Path(name).stem
    return (stem if sum(Path(other).stem.casefold() == stem.casefold() for other in files) == 1 else name).replace(
        '"', ""
    )
