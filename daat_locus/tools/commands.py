"""Tools that run programs in the sandbox."""

import ast
import asyncio
import re
import shlex
from contextlib import suppress
from typing import Annotated

from pydantic import Field

from daat_locus.core.errors import Invalid, OutOfBounds, Problem
from daat_locus.core.text import URL
from daat_locus.core.tool import Arguments, Effect, Example, Occasion, ToolResult, tool
from daat_locus.rehearsal.workspace import Workspace
from daat_locus.sandbox.sandbox import OWN_MODULE
from daat_locus.tools.previews import preview

Source = Annotated[str, Field(min_length=1, max_length=100_000)]
FILE_NAME = re.compile(r"""(?<=["'])[^"'\n]{1,200}\.\w{1,5}(?=["'])|[\w./-]{1,200}\.\w{1,5}\b""")
SHOWN_FILES = 2
CANNOT_OPEN = re.compile(r"^.*(?:No such file|Permission denied).*$", re.MULTILINE | re.IGNORECASE)


async def _run(workspace: Workspace, occasion: Occasion, command: list[str], source: str) -> ToolResult:
    names = [name for name in dict.fromkeys(FILE_NAME.findall(source)[:50]) if _is_file(workspace, name)]
    ended = await workspace.run(command)
    output = ended.output.strip("\n").replace(f"{workspace.root}/", "")
    if Effect.OUTSIDE not in workspace.effects:
        refusals = "\n".join(CANNOT_OPEN.findall(output)[-20:])
        if wanted := await asyncio.to_thread(workspace.paths.outside, refusals, True):
            raise OutOfBounds(wanted)
    if not (ended.code or ended.stopped):
        return ToolResult(output, sources=names)
    parts = [output, ended.stopped or f"It failed with exit code {ended.code}."]
    # Most failures come from a guess at a file's name or at what is in it.
    for name in [name for name in names if name not in occasion.seen][:SHOWN_FILES]:
        with suppress(Problem):
            parts.append((await preview(workspace, name, occasion, 300)).text)
    if URL.search(source) and Effect.NETWORK not in workspace.effects:
        parts.append("Programs are offline. Use the web tools, or say that you cannot find this out.")
    if "not a git repository" in output and (repositories := await asyncio.to_thread(_repositories, workspace)):
        parts.append(f"Each command starts in the workspace. Begin it with: cd {shlex.quote(repositories[0])} &&")
    if "NameError" in output:
        parts.append("Each program starts afresh, with no variable of an earlier one.")
    if "Read-only file system" in output:
        parts.append("Only the workspace and $TMPDIR can be written to.")
    if "No such file" in output:
        for name in list(dict.fromkeys(FILE_NAME.findall(output.rpartition("\n")[2])))[-1:]:
            parts += [workspace.missing(name).remedy] if name not in names else []
    return ToolResult("\n".join(filter(None, parts)), ok=False, sources=names)


def _repositories(workspace: Workspace) -> list[str]:
    return sorted(
        workspace.paths.name(path.parent) for glob in ("*/.git", "*/*/.git") for path in workspace.root.glob(glob)
    )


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
            "calculate",
            "",
            "7 jars at 6.35 each, less 15%?",
            [
                "Thought: The price is 7 times 6.35, and 85% of that is left.\n```python\nprint(round(7 * "
                "6.35 * 0.85, 2))\n```",
                "37.78",
                "Answer: 7 jars come to 37.78 after the discount.",
            ],
        ),
        Example(
            "calculate",
            "",
            "che giorno della settimana sarà tra 45 giorni?",
            [
                "Thought: I add 45 days to today.\n```python\nprint((date.today() + "
                'timedelta(days=45)).strftime("%A %d %B %Y"))\n```',
                "Friday 28 November 2025",
                "Answer: Sarà venerdì 28 novembre 2025.",
            ],
        ),
        Example(
            ("calculate", "find"),
            "",
            "how much silica and clay for 2.5 batches of the celadon",
            [
                "Thought: One batch of celadon takes 310 g of silica and 420 g of clay. I scale both.\n"
                '```python\nprint("silica", 310 * 2.5)\nprint("clay", 420 * 2.5)\n```',
                "silica 775.0\nclay 1050.0",
                "Answer: 775 g of silica and 1050 g of clay.",
            ],
            shown="kiln/glazes.txt:\nCeladon, one batch: clay 420 g, silica 310 g\nTenmoku, one batch: silica 260 g",
        ),
        Example(
            "find",
            "",
            "which month's running cost me more in diesel, and by how much",
            [
                '```python\ncosts = {"May": (2.5 + 4) * 1.80, "June": 3 * 1.80}\nprint(costs, "most:", '
                'max(costs, key=costs.get), "by", round(abs(costs["May"] - costs["June"]), 2))\n```',
                "{'May': 11.7, 'June': 5.4} most: May by 6.3",
                "Answer: May, by 6.30: it cost 11.70, and June 5.40.",
            ],
            shown="boat/engine-log.md:\nDiesel: 1.80 an hour\n3 May: ran 2.5 h\n9 May: ran 4 h\n2 June: ran 3 h",
        ),
        Example(
            ("create", "edit"),
            "",
            "pull the lines about oil from engine-log.md into boat/oil.md, newest first",
            [
                "Thought: I have seen only part of the file, so a program goes through its lines.\n```python\n"
                'lines = read("boat/engine-log.md").splitlines()\noil = [line for line in lines if "oil" in '
                'line.lower()]\nwrite("boat/oil.md", "\\n".join(reversed(oil)) + "\\n")\n```',
                "Created `boat/oil.md`.\n+2 July: ran 1 h, oil changed\n+9 May: ran 4 h, oil low",
                "Done.",
            ],
            shown="boat/engine-log.md (part of 40 lines):\n3 May: ran 2.5 h\n9 May: ran 4 h, oil low\n…",
        ),
        Example(
            "organize",
            "old/: kiln-2024.zip\nkiln/",
            "open that zip up in a folder of its own",
            [
                '```python\nunpack("old/kiln-2024.zip", "old/kiln-2024")\n```',
                "Created `old/kiln-2024/firing.md`.",
                "Done.",
            ],
        ),
        Example(
            ("organize", "create"),
            "hives/: north.md, south.md",
            "bundle the hive notes up for me",
            [
                '```python\npack("hives", "hives.zip")\n```',
                "Created `hives.zip`.",
                "Done.",
            ],
        ),
    ],
)
async def python(args: Python, workspace: Workspace, occasion: Occasion) -> ToolResult:
    """Run Python, for calculations and for any job on files. Print what you need to know. Common modules are
    imported. It has read, write, move, copy, delete, pack(paths, archive), unpack(archive, to, only=name),
    load_table(path) for a DataFrame, and save_table(df, path)."""
    try:
        ast.parse(args.code)
    except (SyntaxError, ValueError) as error:
        raise Invalid(f"The code was not run, because its syntax is wrong: {error}") from None
    command = [*OWN_MODULE, "programs", occasion.timezone, args.code]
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
            "find",
            "",
            "which word starts most lines of my song?",
            [
                "```bash\ngrep -oE '^[A-Za-z]+' choir/song.txt | sort | uniq -c | sort -rn | head -3\n```",
                "     14 The\n      6 And",
                "Answer: “The”, in 14 lines.",
            ],
            shown="choir/song.txt (part of 90 lines):\nThe tide goes out at break of day\n…",
        ),
        Example(
            "fix",
            "tides/: test_tide.py, tide.py",
            "the tide check is unhappy, sort it out",
            [
                "Thought: I run it first, to see the error.\n```bash\ncd tides && python -m pytest -q\n```",
                "FAILED test_tide.py::test_feet - assert 0.3 == 3.3\nIt failed with exit code 1.",
                'Thought: The fault is in feet(), so I read its source.\nread("tides/tide.py")',
                "def feet(metres):\n    return round(metres / 3.281, 1)",
                "Thought: It divides where it should multiply.\n"
                'edit("tides/tide.py", "metres / 3.281", "metres * 3.281")',
                "Changed `tides/tide.py` (1 line added, 1 removed).",
                "```bash\ncd tides && python -m pytest -q\n```",
                "1 passed",
                "Done.",
            ],
            shown="tides/test_tide.py:\nfrom tide import feet\ndef test_feet():\n    assert feet(1) == 3.3",
        ),
        Example(
            "run",
            "tides/: .git/, check.sh, tide.py",
            "tag the newest tides commit like the others",
            [
                "Thought: This is a job for git. I look at the repository first.\n"
                "```bash\ncd tides && git status -s && git tag\n```",
                "?? notes.txt\nv1\nv2",
                "```bash\ncd tides && git tag v3\n```",
                "Updated the git repository in `tides`.",
                "Done.",
            ],
        ),
        Example(
            "run",
            "",
            "¿qué kernel tiene esta máquina?",
            ["Thought: uname tells that.\n```bash\nuname -r\n```", "6.8.0-41", "Answer: Tiene el kernel 6.8.0-41."],
        ),
        Example(
            "run",
            "tides/: .git/, test_tide.py, tide.py",
            "is all well with the tides code?",
            [
                "Thought: Its tests tell that.\n```bash\ncd tides && python -m pytest -q\n```",
                "FAILED test_tide.py::test_feet - assert 0.3 == 3.3\n1 failed, 4 passed\nIt failed with exit code 1.",
                "Thought: That is the result, and no change was asked for.\n"
                "Answer: No. test_feet fails, with 0.3 in place of 3.3. The other 4 pass.",
            ],
        ),
        Example(
            "organize",
            "boat/: engine-log.md, mooring.txt",
            "make engine-log.md read-only and give me an empty boat/charts folder",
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
