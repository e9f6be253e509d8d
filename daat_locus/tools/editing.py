"""Tools that change a file's text."""

import re
from collections.abc import Callable
from functools import partial
from typing import Literal

from daat_locus.core.errors import Invalid
from daat_locus.core.tool import (
    Arguments,
    Content,
    Effect,
    ExistingFile,
    FileText,
    Key,
    NewFile,
    TargetFile,
    ToolResult,
    Value,
    tool,
)
from daat_locus.sandbox.workspace import Workspace
from daat_locus.tools.text_files import split_lines, stage_edit, with_plain_line_ends

DONE = ToolResult("Done.")


def _ended(text: str) -> str:
    return with_plain_line_ends(text).removesuffix("\n") + "\n" if text else ""


async def _edit(workspace: Workspace, name: str, change: Callable[[str], str]) -> ToolResult:
    workspace.file(name)
    await stage_edit(workspace, name, change)
    return DONE


async def _create(workspace: Workspace, name: str, text: str) -> ToolResult:
    if (path := workspace.writable(name)).exists() and path.stat().st_size:
        raise Invalid(f"{name} already exists.", "Append to it, edit it or overwrite it.")
    await stage_edit(workspace, name, lambda _: text)
    return DONE


def _by_line(change: Callable[[list[str]], list[str]]) -> Callable[[str], str]:
    def on_text(text: str) -> str:
        lines = change(split_lines(text))
        return "\n".join(lines) + ("\n" if lines and text.endswith("\n") else "")

    return on_text


def _occurrences(wanted: str, text: str, name: str) -> re.Pattern[str]:
    """Match whole words where there are any, so that "30" leaves "300" alone."""
    literal = re.escape(wanted)
    whole = (r"(?<!\w)" if re.match(r"\w", wanted) else "") + literal + (r"(?!\w)" if re.search(r"\w$", wanted) else "")
    for pattern in (re.compile(whole), re.compile(whole, re.IGNORECASE), re.compile(literal)):
        if pattern.search(text):
            return pattern
    raise Invalid(f'{name} does not contain "{wanted}".')


class WriteFile(Arguments):
    path: NewFile
    text: Content


@tool(Effect.WRITES_WORKSPACE)
async def write_file(args: WriteFile, workspace: Workspace) -> ToolResult:
    """Create a new file."""
    return await _create(workspace, args.path, _ended(args.text))


class OverwriteFile(Arguments):
    path: ExistingFile
    text: Content


@tool(Effect.WRITES_WORKSPACE)
async def overwrite_file(args: OverwriteFile, workspace: Workspace) -> ToolResult:
    """Erase all of an existing file's text, and write new text."""
    return await _edit(workspace, args.path, lambda _: _ended(args.text))


class AppendFile(Arguments):
    path: TargetFile
    text: Content


@tool(Effect.WRITES_WORKSPACE)
async def append_file(args: AppendFile, workspace: Workspace) -> ToolResult:
    """Add text to the end of a file."""
    await stage_edit(workspace, args.path, lambda text: _ended(text) + _ended(args.text.lstrip("\n")))
    return DONE


class PrependFile(Arguments):
    path: ExistingFile
    text: Content


@tool(Effect.WRITES_WORKSPACE)
async def prepend_file(args: PrependFile, workspace: Workspace) -> ToolResult:
    """Add text to the top of a file."""
    return await _edit(workspace, args.path, lambda text: _ended(args.text) + text)


class ReplaceText(Arguments):
    path: ExistingFile
    old: FileText
    new: Content


@tool(Effect.WRITES_WORKSPACE)
async def replace_text(args: ReplaceText, workspace: Workspace) -> ToolResult:
    """Replace every occurrence of some text in a file."""
    old, new = with_plain_line_ends(args.old), with_plain_line_ends(args.new)
    return await _edit(workspace, args.path, lambda text: _occurrences(old, text, args.path).sub(lambda _: new, text))


class ChangeValue(Arguments):
    path: ExistingFile
    key: Key
    value: Value


@tool(Effect.WRITES_WORKSPACE)
async def change_value(args: ChangeValue, workspace: Workspace) -> ToolResult:
    """Change one `key = value` or `key: value` setting."""
    is_json = args.path.lower().endswith(".json")
    bare = r"[^\s,}\]{\[]+" if is_json else r"[^\n]*?(?=[ \t]+[#;]|[,;]?[ \t]*$)"
    start = r"(?<![\w.-])" if is_json else r"^[ \t]*(?:[-*] |export |const |let |var )?"
    setting = re.compile(
        rf"""({start}["']?{re.escape(args.key)}["']?[ \t]*[=:][ \t]*)("(?:[^"\\\n]|\\.)*"|'[^'\n]*'|{bare})""",
        re.M | re.I,
    )

    def with_value(match: re.Match[str]) -> str:
        quote, value = match[2][:1], args.value.strip("\"'")
        return match[1] + (quote + value.replace(quote, "\\" + quote) + quote if quote in ('"', "'") else args.value)

    def change(text: str) -> str:
        changed, count = setting.subn(with_value, text)
        if count != 1:
            raise Invalid(f"{args.path} sets {args.key} {count} times, not once.", "Replace the exact line instead.")
        return changed

    return await _edit(workspace, args.path, change)


class DeleteLines(Arguments):
    path: ExistingFile
    containing: FileText


@tool(Effect.WRITES_WORKSPACE)
async def delete_lines(args: DeleteLines, workspace: Workspace) -> ToolResult:
    """Remove the lines that contain some text."""

    def change(lines: list[str]) -> list[str]:
        pattern = _occurrences(args.containing, "\n".join(lines), args.path)
        return [line for line in lines if not pattern.search(line)]

    return await _edit(workspace, args.path, _by_line(change))


def _natural_order(line: str) -> tuple[float, list[str | int]]:
    number = float(line) if re.fullmatch(r"\s*-?\d+(\.\d+)?\s*", line) else float("inf")
    return number, [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", line.casefold()))]


class SortLines(Arguments):
    path: ExistingFile
    order: Literal["ascending", "descending"]


async def _reorder(workspace: Workspace, name: str, order: Callable[[list[str]], list[str]]) -> ToolResult:
    header = int(name.lower().endswith((".csv", ".tsv")))
    return await _edit(workspace, name, _by_line(lambda lines: lines[:header] + order(lines[header:])))


@tool(Effect.WRITES_WORKSPACE)
async def sort_lines(args: SortLines, workspace: Workspace) -> ToolResult:
    """Sort a file's lines. A table's header stays on top."""
    return await _reorder(workspace, args.path, partial(sorted, key=_natural_order, reverse=args.order == "descending"))


class WholeFile(Arguments):
    path: ExistingFile


@tool(Effect.WRITES_WORKSPACE)
async def reverse_lines(args: WholeFile, workspace: Workspace) -> ToolResult:
    """Put a file's lines in the opposite order."""
    return await _reorder(workspace, args.path, lambda lines: lines[::-1])


@tool(Effect.WRITES_WORKSPACE)
async def delete_empty_lines(args: WholeFile, workspace: Workspace) -> ToolResult:
    """Remove a file's blank lines."""
    return await _edit(workspace, args.path, _by_line(lambda lines: [line for line in lines if line.strip()]))


@tool(Effect.WRITES_WORKSPACE)
async def delete_duplicate_lines(args: WholeFile, workspace: Workspace) -> ToolResult:
    """Keep only the first of each repeated line."""
    return await _edit(workspace, args.path, _by_line(lambda lines: list(dict.fromkeys(lines))))


class DeleteLineAt(Arguments):
    path: ExistingFile
    position: int | Literal["last"]


@tool(Effect.WRITES_WORKSPACE)
async def delete_line_at(args: DeleteLineAt, workspace: Workspace) -> ToolResult:
    """Remove one line. Give its number, from 1, or "last"."""

    def change(lines: list[str]) -> list[str]:
        number = len(lines) if args.position == "last" else args.position
        if not 0 < number <= len(lines):
            raise Invalid(f"{args.path} has no line {args.position}.")
        del lines[number - 1]
        return lines

    return await _edit(workspace, args.path, _by_line(change))


class ConvertCase(Arguments):
    path: ExistingFile
    to: Literal["upper", "lower"]


@tool(Effect.WRITES_WORKSPACE)
async def convert_case(args: ConvertCase, workspace: Workspace) -> ToolResult:
    """Put all of a file's text in upper or lower case."""
    return await _edit(workspace, args.path, str.upper if args.to == "upper" else str.lower)


class WriteNumbers(Arguments):
    path: NewFile
    first: int
    last: int
    step: int


@tool(Effect.WRITES_WORKSPACE)
async def write_numbers(args: WriteNumbers, workspace: Workspace) -> ToolResult:
    """Write a range of numbers to a file, each on its own line."""
    direction = 1 if args.last >= args.first else -1
    numbers = range(args.first, args.last + direction, direction * (abs(args.step) or 1))
    if numbers[1_000_000:]:
        raise Invalid("That is more than a million numbers.")
    return await _create(workspace, args.path, "".join(f"{number}\n" for number in numbers))
