"""How a model writes tool calls. It is learnt from the way that its template writes two made-up ones."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from daat_locus.core.errors import Invalid
from daat_locus.core.model import Function, Schema
from daat_locus.engine.chat_template import ANSWER, QUESTION, ChatTemplate, Row, shared_start

Call = tuple[str, dict[str, Any]]
CALL_ID = "IDPROBE00"
# What differs from call to call: an id, or a count.
VARYING = re.compile(f"({CALL_ID}|(?<![A-Za-z0-9_])[0-9]+(?![A-Za-z0-9_]))")
ARGUMENTS: dict[str, Any] = {"KEYA": "TEXTONE", "KEYB": 7788, "KEYC": "TEXTTWO"}
TYPES = {name: {"type": "string" if isinstance(value, str) else "integer"} for name, value in ARGUMENTS.items()}
PARAMETERS = {"type": "object", "properties": {k: v | {"description": k} for k, v in TYPES.items()}, "required": []}
FUNCTIONS = [Function(name, "DESCRIPTIONPROBE", PARAMETERS) for name in ("NAMEONE", "NAMETWO")]


@dataclass(frozen=True)
class Tags:
    """Arguments that stand one by one, with text unquoted: KEY before_text TEXT after_text between KEY…"""

    before_text: str
    after_text: str
    before_value: str
    between: str
    bare_between: str
    bare_closing: str
    """These two follow the name of a call that has no arguments."""


@dataclass(frozen=True)
class CallSyntax:
    """opening NAME after_name ARGUMENTS (between NAME after_name ARGUMENTS)* closing"""

    opening: str
    after_name: str
    between: str | None
    """None if a reply holds one call."""
    closing: str
    tags: Tags | None = None
    """Without them the arguments are a JSON object."""
    words_header: str = ""
    """What an answer in words starts with, and a call does not."""

    @property
    def trigger(self) -> str:
        """The start of the opening, from which on a reply is a call."""
        tag = re.match(r"<[^<>]+>|\[[A-Z_]+\]", opening := self.opening.lstrip())
        return tag[0] if tag else VARYING.split(opening)[0]

    def after_trigger(self) -> str:
        return self.opening.lstrip().removeprefix(self.trigger)

    def text_end(self, tags: Tags) -> str:
        """What follows an argument's text, whatever comes next."""
        return tags.after_text + shared_start(tags.between, self.between or self.closing, self.closing)

    def read(self, text: str, functions: Sequence[Function]) -> list[Call]:
        """The whole calls in what follows the trigger."""
        calls, reader = list[Call](), _Reader(text)
        by_name = {function.name: function for function in functions}
        with suppress(ValueError):
            reader.expect(self.after_trigger())
            while True:
                name = reader.one_of(by_name)
                if self.tags and not reader.is_at(self.after_name, by_name[name].parameters.get("properties", {})):
                    calls.append((name, {}))
                    reader.expect(self.tags.bare_between)
                    continue
                reader.expect(self.after_name)
                calls.append((name, self._tagged(reader, self.tags, by_name[name]) if self.tags else reader.value()))
                if self.between is None:
                    break
                reader.expect(self.between)
        return calls

    def _tagged(self, reader: _Reader, tags: Tags, function: Function) -> dict[str, Any]:
        arguments, properties = {}, function.parameters["properties"]
        while True:
            key = reader.one_of(properties)
            if is_text(properties[key]):
                reader.expect(tags.before_text)
                arguments[key] = reader.until(self.text_end(tags))
                reader.expect(tags.after_text)
            else:
                reader.expect(tags.before_value)
                arguments[key] = reader.value()
            if not reader.is_at(tags.between, properties):
                return arguments
            reader.expect(tags.between)


COMMON = CallSyntax(
    '<tool_call>\n{"name": "', '", "arguments": ', '}\n</tool_call>\n<tool_call>\n{"name": "', "}\n</tool_call>"
)


def is_text(schema: Schema | bool) -> bool:
    return isinstance(schema, dict) and schema.get("type") == "string"


def pattern(piece: str) -> str:
    parts = VARYING.split(piece)
    return "".join(varying_pattern(part) if number % 2 else re.escape(part) for number, part in enumerate(parts))


def varying_pattern(part: str) -> str:
    return "[A-Za-z0-9]{9}" if part == CALL_ID else "[0-9]{1,3}"


class _Reader:
    def __init__(self, text: str) -> None:
        self._text = text

    def expect(self, piece: str) -> None:
        self._take(pattern(piece))

    def is_at(self, piece: str, names: Any) -> bool:
        return bool(names and re.match(f"{pattern(piece)}(?:{'|'.join(map(re.escape, names))})", self._text))

    def one_of(self, names: Any) -> str:
        return self._take("|".join(map(re.escape, sorted(names, key=len, reverse=True))))

    def until(self, end: str) -> str:
        return self._take(f"(?s:.*?)(?={re.escape(end)})")

    def value(self) -> Any:
        value, length = json.JSONDecoder().raw_decode(self._text)
        self._text = self._text[length:]
        return value

    def _take(self, expression: str) -> str:
        if not (found := re.match(expression, self._text)):
            raise ValueError(expression)
        self._text = self._text[found.end() :]
        return found[0]


def tool_row(function: Function) -> Row:
    return {"type": "function", "function": vars(function)}


def call_row(content: str, calls: Sequence[tuple[str, Call]]) -> Row:
    """Each call comes with its id."""
    rows = [{"id": key, "type": "function", "function": {"name": n, "arguments": args}} for key, (n, args) in calls]
    return {"role": "assistant", "content": content, "tool_calls": rows}


def shows_tools(template: ChatTemplate) -> bool:
    with suppress(Invalid):
        return FUNCTIONS[0].description in template.render([QUESTION], [*map(tool_row, FUNCTIONS)], reply=True)
    return False


def learn(template: ChatTemplate, end_marks: Sequence[str]) -> CallSyntax | None:
    """None if the template writes no calls, or writes them in a way that cannot be read back."""

    def written(row: Row) -> str:
        return template.render([QUESTION, row], [*map(tool_row, FUNCTIONS)]).rpartition(QUESTION["content"])[2]

    def calls_text(count: int, arguments: dict[str, Any]) -> tuple[str, str]:
        header = written(ANSWER).partition(ANSWER["content"])[0]
        text = written(call_row("", [(CALL_ID, (each.name, arguments)) for each in FUNCTIONS[:count]]))
        shared = shared_start(header, text)
        text = text[len(shared) :]
        last = text.rindex(FUNCTIONS[count - 1].name)
        end = min((place for mark in end_marks if (place := text.find(mark, last)) >= 0), default=len(text))
        return header[len(shared) :], text[:end].rstrip()

    for count in (2, 1):
        with suppress(Invalid, ValueError):
            header, text = calls_text(count, ARGUMENTS)
            syntax = _in_json(text, count) or _in_tags(text, calls_text(count, {})[1], count)
            is_whole = not any(mark in syntax.opening + (syntax.between or "") for mark in end_marks)
            is_whole &= not template.ending.lstrip().startswith(syntax.trigger)
            read = syntax.read(text.lstrip().removeprefix(syntax.trigger), FUNCTIONS)
            is_plain = not re.search("NAME(ONE|TWO)|KEY[ABC]", repr(syntax))
            if is_whole and is_plain and read == [(each.name, ARGUMENTS) for each in FUNCTIONS[:count]]:
                is_in_prompt = header.strip() and template.render([QUESTION], reply=True).endswith(header)
                return replace(syntax, words_header=header * bool(is_in_prompt))
    return None


def _pieces(text: str, marks: Sequence[str]) -> list[str]:
    pieces = []
    for mark in marks:
        piece, text = text.split(mark, 1)
        pieces.append(piece)
    return [*pieces, text]


def _in_json(text: str, count: int) -> CallSyntax | None:
    if not (found := re.search(r'\{\s*"KEYA":[^{}]*\}', text)):
        return None
    pieces = _pieces(text, [mark for each in FUNCTIONS[:count] for mark in (each.name, found[0])])
    return CallSyntax(pieces[0], pieces[1], pieces[2] if count > 1 else None, pieces[-1])


def _in_tags(text: str, bare_text: str, count: int) -> CallSyntax:
    inner = [str(mark) for pair in ARGUMENTS.items() for mark in pair]
    pieces = _pieces(text, [mark for each in FUNCTIONS[:count] for mark in (each.name, *inner)])
    opening, after_name, before_text, text_to_key, before_value, between, _, text_to_call, *_ = pieces
    after_text = text_to_key.removesuffix(between)
    bare = _pieces(bare_text, [each.name for each in FUNCTIONS[:count]])
    tags = Tags(before_text, after_text, before_value, between, bare[1], bare[-1])
    between_calls = text_to_call.removeprefix(after_text) if count > 1 else None
    syntax = CallSyntax(opening, after_name, between_calls, pieces[-1].removeprefix(after_text), tags)
    if len(syntax.text_end(tags)) < 2:
        raise ValueError("a lone quotation mark cannot end a text that may hold one")
    return syntax
