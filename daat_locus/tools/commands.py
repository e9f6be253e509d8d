"""Tools that run programs in the sandbox."""

import ast
import re
import shlex
import sys

from daat_locus.core.errors import Invalid
from daat_locus.core.tool import READ_ONLY, Arguments, Content, Effect, ExistingFile, ToolResult, tool
from daat_locus.core.words import fenced
from daat_locus.sandbox.workspace import Workspace

# Only a guess at what needs no approval. The read-only sandbox profile is what makes it safe.
READERS = frozenset(
    "basename cat cmp cut date df diff dirname du echo file find free grep head hostname id ls md5sum nproc printf ps "
    "pwd rg sha256sum sort stat tail tr tree uname uniq uptime wc which whoami".split()
)
GIT_READERS = frozenset({"status", "log", "diff", "show", "blame"})
WRITING_OPTIONS = frozenset({"-delete", "-exec", "-execdir", "-o", "--output"})
TEST_COMMANDS = {"package.json": "npm test", "Cargo.toml": "cargo test --offline", "go.mod": "go test ./..."}
INTERPRETERS = {".py": sys.executable, ".sh": "bash", ".js": "node", ".rb": "ruby", ".pl": "perl"}


def looks_read_only(command: str) -> bool:
    if re.search(r"[>`\n]|\$\(", command):
        return False
    try:
        stages = [shlex.split(stage) for stage in re.split(r"\|\|?|&&?|;", command)]
    except ValueError:
        return False
    return all(
        words
        and (words[0] in READERS or (words[0] == "git" and GIT_READERS.intersection(words[1:2])))
        and WRITING_OPTIONS.isdisjoint(words)
        for words in stages
    )


async def _run(workspace: Workspace, command: list[str], label: str) -> ToolResult:
    result = await workspace.run(command)
    output = result.output.strip("\n")
    if result.code or result.stopped:
        cause = result.stopped or f"Its exit code was {result.code}."
        return ToolResult(
            f"{label} failed. {cause}\n\n{fenced(output)}" if output else f"{label} failed. {cause}", ok=False
        )
    if not output:
        return ToolResult("(no output)", f"{label} ran and printed nothing.")
    return ToolResult(output, f"{label} printed:\n\n{fenced(output)}")


class Shell(Arguments):
    command: Content
    network: bool = False

    def effects(self, declared: frozenset[Effect]) -> frozenset[Effect]:
        if self.network:
            return declared | {Effect.NETWORK, Effect.OUTSIDE}
        return READ_ONLY if looks_read_only(self.command) else declared


@tool(Effect.RUNS_CODE, Effect.WRITES_WORKSPACE)
async def shell(args: Shell, workspace: Workspace) -> ToolResult:
    """Run a bash command in the workspace. It is offline unless network is true."""
    check = await workspace.run(["bash", "-n", "-c", args.command])
    if check.code:
        raise Invalid(f"The command was not run, because its syntax is wrong: {check.output.strip()}")
    return await _run(workspace, ["bash", "-c", args.command], f"`{args.command}`")


class Python(Arguments):
    code: Content


@tool(Effect.RUNS_CODE, Effect.WRITES_WORKSPACE)
async def python(args: Python, workspace: Workspace) -> ToolResult:
    """Run Python code in the workspace, and show what it prints."""
    try:
        ast.parse(args.code)
    except (SyntaxError, ValueError) as error:
        raise Invalid(f"The code was not run, because its syntax is wrong: {error}") from None
    return await _run(workspace, [sys.executable, "-c", args.code], "The Python code")


class RunScript(Arguments):
    path: ExistingFile
    arguments: Content = ""


@tool(Effect.RUNS_CODE, Effect.WRITES_WORKSPACE)
async def run_script(args: RunScript, workspace: Workspace) -> ToolResult:
    """Run a script file, and show what it prints."""
    path = workspace.file(args.path)
    interpreter = [INTERPRETERS[path.suffix]] if path.suffix in INTERPRETERS else []
    try:
        arguments = shlex.split(args.arguments)
    except ValueError as error:
        raise Invalid(f"The arguments cannot be split: {error}.") from None
    return await _run(workspace, [*interpreter, str(path), *arguments], args.path)


@tool(Effect.RUNS_CODE, Effect.WRITES_WORKSPACE)
async def run_tests(args: Arguments, workspace: Workspace) -> ToolResult:
    """Run the test suite of a Python, Node, Rust or Go project, and show what it reports."""
    command = next((command for file, command in TEST_COMMANDS.items() if (workspace.root / file).exists()), None)
    if command is None:
        python = ".venv/bin/python" if (workspace.root / ".venv").is_dir() else "python3"
        has_pytest = not (await workspace.run([python, "-c", "import pytest"])).code
        command = f"{python} -B -m " + ("pytest -q --tb=short -p no:cacheprovider" if has_pytest else "unittest")
    # A failing test is what was asked about, and no reason to try something else.
    result = await _run(workspace, command.split(), f"`{command}`")
    return ToolResult(result.output, result.summary or result.output)
