"""Tools that run programs in the sandbox."""

import ast
import re
import sys
from contextlib import suppress
from typing import Annotated

from pydantic import Field

from daat_locus.core.errors import Invalid, Problem
from daat_locus.core.tool import Arguments, Effect, Example, Occasion, ToolResult, tool
from daat_locus.rehearsal.workspace import Workspace
from daat_locus.tools.previews import preview

Source = Annotated[str, Field(min_length=1, max_length=100_000)]
FILE_NAME = re.compile(r"""(?<=["'])[^"'\n]{1,200}\.\w{1,5}(?=["'])|[\w./-]{1,200}\.\w{1,5}\b""")
SHOWN_FILES = 2


async def _run(workspace: Workspace, occasion: Occasion, command: list[str], source: str) -> ToolResult:
    names = [name for name in dict.fromkeys(FILE_NAME.findall(source)[:50]) if _is_file(workspace, name)]
    ended = await workspace.run(command)
    output = ended.output.strip("\n").replace(f"{workspace.root}/", "")
    if not (ended.code or ended.stopped):
        return ToolResult(output, sources=names)
    parts = [output, ended.stopped or f"It failed with exit code {ended.code}."]
    # Most failures come from a guess at a file's name or at what is in it.
    for name in names[:SHOWN_FILES]:
        with suppress(Problem):
            parts.append(await preview(workspace, name, occasion.request, 300))
    if "No such file" in output:
        for name in list(dict.fromkeys(FILE_NAME.findall(output.rpartition("\n")[2])))[-1:]:
            parts += [workspace.missing(name).remedy] if name not in names else []
    return ToolResult("\n".join(filter(None, parts)), ok=False, sources=names)


def _is_file(workspace: Workspace, name: str) -> bool:
    with suppress(Problem, OSError):
        return workspace.kind(workspace.paths.readable(name)) == "file"
    return False


class Python(Arguments):
    code: Source


@tool(
    Effect.RUNS_CODE,
    Effect.WRITES_WORKSPACE,
    fence="python",
    examples=[
        Example(
            None,
            "",
            "7 jars at 6.35 each, less 15%?",
            ["```python\nprint(round(7 * 6.35 * 0.85, 2))\n```", "37.78", "Answer: 37.78"],
        ),
        Example(
            "calculate",
            "",
            "che giorno della settimana sarà tra 45 giorni?",
            [
                '```python\nprint((date.today() + timedelta(days=45)).strftime("%A %d %B %Y"))\n```',
                "Friday 28 November 2025",
                "Answer: Sarà venerdì 28 novembre 2025.",
            ],
        ),
        Example(
            "calculate",
            "kiln/: firing.md, glazes.txt",
            "how much silica do i need for 2.5 batches of the celadon",
            ["```python\nprint(310 * 2.5)\n```", "775.0", "Answer: 775 g of silica."],
            shown="kiln/glazes.txt:\nCeladon, one batch: clay 420 g, silica 310 g\nTenmoku, one batch: silica 260 g",
        ),
        Example(
            "find",
            "boat/: engine-log.md, mooring.txt",
            "how many hours did the engine run in total",
            [
                '```python\ntext = Path("boat/engine-log.md").read_text()\n'
                'print(sum(float(n) for n in re.findall(r"ran ([\\d.]+) h", text)))\n```',
                "61.5",
                "Answer: 61.5 hours.",
            ],
            shown="boat/engine-log.md (part of 40 lines):\n# Engine\n- 3 May: ran 2.5 h\n- 9 May: ran 4 h, oil low\n…",
        ),
        Example(
            "edit",
            "stall/: prices.csv, sign.txt",
            "everything in wax goes up by 50 cents",
            [
                '```python\ndf = read_table("stall/prices.csv")\ndf.loc[df["range"] == "wax", "price"] += 0.5\n'
                'write_table(df, "stall/prices.csv")\n```',
                "Changed `stall/prices.csv` (2 lines added, 2 removed).\n-candle,wax,3.00\n+candle,wax,3.50\n"
                "-polish,wax,4.20\n+polish,wax,4.70",
                "Done.",
            ],
            shown="stall/prices.csv:\nitem,range,price\ncandle,wax,3.00\njar,honey,6.00\npolish,wax,4.20",
        ),
        Example(
            "edit",
            "boat/: engine-log.md, mooring.txt",
            "pull the engine log lines about oil into boat/oil.md, newest first",
            [
                '```python\nlines = Path("boat/engine-log.md").read_text().splitlines()\n'
                'oil = [line for line in lines if "oil" in line.lower()]\n'
                'Path("boat/oil.md").write_text("\\n".join(reversed(oil)) + "\\n")\n```',
                "Created `boat/oil.md`.\n+- 2 July: ran 1 h, oil changed\n+- 9 May: ran 4 h, oil low",
                "Done.",
            ],
            shown="boat/engine-log.md (part of 40 lines):\n# Engine\n- 3 May: ran 2.5 h\n- 9 May: ran 4 h, oil low\n…",
        ),
        Example(
            "organize",
            "choir/parts/: alto_ave.mid, alto_noel.mid, bass_ave.mid",
            "give each voice its own subfolder in parts and drop the voice from the names",
            [
                '```python\nfor p in list(Path("choir/parts").glob("*_*")):\n    voice, rest = p.name.split("_", 1)\n'
                "    move(p, p.parent / voice / rest)\n```",
                "Moved `choir/parts/alto_ave.mid` to `choir/parts/alto/ave.mid`, `choir/parts/alto_noel.mid` to "
                "`choir/parts/alto/noel.mid`, `choir/parts/bass_ave.mid` to `choir/parts/bass/ave.mid`.",
                "Done.",
            ],
        ),
        Example(
            "delete",
            "hives/audio/: a1.wav, a2.wav, b1.wav, index.txt",
            "lösch die Aufnahmen unter 2 kB, außer denen von heute",
            [
                '```python\nfor p in Path("hives/audio").glob("*.wav"):\n'
                "    day = date.fromtimestamp(p.stat().st_mtime)\n"
                "    if p.stat().st_size < 2000 and day != date.today():\n        p.unlink()\n```",
                "Deleted `hives/audio/a2.wav`.",
                "Done.",
            ],
        ),
    ],
)
async def python(args: Python, workspace: Workspace, occasion: Occasion) -> ToolResult:
    """Run Python, for calculations and for any job on files. Print what you need to know. Common modules are
    imported. It has move(path, to), read_text(path), read_table(path) for a DataFrame, and write_table(df, path)."""
    try:
        ast.parse(args.code)
    except (SyntaxError, ValueError) as error:
        raise Invalid(f"The code was not run, because its syntax is wrong: {error}") from None
    command = [sys.executable, "-I", "-B", "-m", "daat_locus.programs", occasion.timezone, args.code]
    return await _run(workspace, occasion, command, args.code)


class Shell(Arguments):
    command: Source
    network: bool = False

    def effects(self, declared: frozenset[Effect]) -> frozenset[Effect]:
        return declared | {Effect.NETWORK, Effect.OUTSIDE} if self.network else declared


@tool(
    Effect.RUNS_CODE,
    Effect.WRITES_WORKSPACE,
    fence="bash",
    examples=[
        Example(
            "run",
            "tides/: .git/, check.sh, tide.py",
            "the tide check is unhappy, sort it out",
            [
                "```bash\ncd tides && bash check.sh\n```",
                "feet(1) gave 0.3, wanted 3.3\nIt failed with exit code 1.",
                'read("tides/tide.py")',
                "def feet(metres):\n    return round(metres / 3.281, 1)",
                'edit("tides/tide.py", "metres / 3.281", "metres * 3.281")',
                "Changed `tides/tide.py` (1 line added, 1 removed).",
                "```bash\ncd tides && bash check.sh\n```",
                "all good",
                "Done.",
            ],
        ),
        Example(
            "run",
            "tides/: .git/, check.sh, tide.py",
            "does the tides repo have any tags?",
            ["```bash\ncd tides && git tag\n```", "spring\nv2", "Answer: Yes, two: spring and v2."],
        ),
        Example(
            "run",
            "",
            "¿qué kernel tiene esta máquina?",
            ["```bash\nuname -r\n```", "6.8.0-41", "Answer: Tiene el kernel 6.8.0-41."],
        ),
        Example(
            "organize",
            "boat/: engine-log.md, mooring.txt",
            "make engine-log read-only and give me an empty boat/charts folder",
            [
                "```bash\nchmod a-w boat/engine-log.md && mkdir -p boat/charts\n```",
                "Created `boat/charts/`. Changed `boat/engine-log.md` (mode 444).",
                "Done.",
            ],
        ),
    ],
)
async def shell(args: Shell, workspace: Workspace, occasion: Occasion) -> ToolResult:
    """Run a bash command: scripts, tests, git, archives, facts about this machine. It is offline unless network."""
    check = await workspace.run_reader(["bash", "-n", "-c", args.command])
    if check.code:
        raise Invalid(f"The command was not run, because its syntax is wrong: {check.output.strip()}")
    return await _run(workspace, occasion, ["bash", "-c", args.command], args.command)
