"""The grammar of a reply that may call tools, so that each call is valid by construction."""

import json
import re
from collections.abc import Mapping

from llguidance import LLMatcher

from daat_locus.core.model import Function, Request, Schema
from daat_locus.engine.call_syntax import VARYING, CallSyntax, Tags, is_text, varying_pattern
from daat_locus.engine.sampling import JSON_LAYOUT

MOST_CALLS = 16
ANYTHING = "/(?s:.*)/"


class CallGrammar:
    def __init__(self, syntax: CallSyntax, specials: Mapping[str, int]) -> None:
        """`specials` are the tokens that a grammar can name only by their number."""
        self._syntax, written = syntax, repr(syntax)
        self._specials = {text: token for text, token in specials.items() if text in written and text.strip()}
        self._special = re.compile(
            f"({'|'.join(map(re.escape, sorted(self._specials, key=len, reverse=True))) or '(?!)'})"
        )

    def lark(self, request: Request) -> str:
        syntax, piece = self._syntax, self._piece
        rules = self._start(request)
        if syntax.tags:
            rules += self._tagged_calls(request, syntax.tags)
        else:
            calls = [
                f"{_quoted(each.name)} {piece(syntax.after_name)} {_json(_arguments(each), {'type': 'object'})}"
                for each in request.functions
            ]
            more = f"({piece(syntax.between)} call)~0..{MOST_CALLS - 1}" if self._has_several(request) else ""
            rules += [f"call: {' | '.join(calls)}", f"calls: call {more} {piece(syntax.closing)}"]
        return "\n".join(rules)

    def _has_several(self, request: Request) -> bool:
        return self._syntax.between is not None and not request.one_call

    def _start(self, request: Request) -> list[str]:
        syntax, piece = self._syntax, self._piece
        at_once = f"{piece(syntax.opening)} calls"
        if request.tool_choice == "required":
            return [f"start: {at_once}"]
        if request.schema is not None:
            return [f"start: {at_once} | {piece(syntax.words_header)} {_json(request.schema)}"]
        trigger, rest = _quoted(syntax.trigger), f"{piece(syntax.after_trigger())} calls"
        words = [f"WORDS: /(?s:.+)/ & ~({ANYTHING} {trigger} {ANYTHING})"]
        if syntax.words_header:
            return [f"start: {at_once} | {piece(syntax.words_header)} WORDS", *words]
        if self._special.search(syntax.trigger):
            return [f"start: WORDS | WORDS? {piece(syntax.trigger)} {rest}", *words]
        return [f"start: WORDS | lead {rest}", f"lead[lazy]: {ANYTHING} {trigger}", *words]

    def _tagged_calls(self, request: Request, tags: Tags) -> list[str]:
        syntax, piece = self._syntax, self._piece
        end = syntax.text_end(tags)
        shared = len(end) - len(tags.after_text)
        rules, full, bare = [self._text_rule(end)], [], []
        for number, function in enumerate(request.functions):
            schema = _arguments(function)
            properties = list(function.parameters.get("properties", {}).items())
            required = [key in schema.get("required", ()) for key, _ in properties]
            for place, (key, value) in enumerate(properties):
                later = f"from_{number}_{place + 1}" * (place + 1 < len(properties))
                after = later and f"({piece(tags.between[shared:])} {later}){'' if any(required[place + 1 :]) else '?'}"
                ways = [f"{_quoted(key)} {self._tagged_value(value, schema, tags, end)} {after}"]
                rules.append(
                    f"from_{number}_{place}: {' | '.join(ways + [later] * bool(later and not required[place]))}"
                )
            full += [f"{_quoted(function.name)} {piece(syntax.after_name)} from_{number}_0"] * bool(properties)
            bare += [_quoted(function.name)] * (not any(required))

        def followed(names: list[str], between: str, closing: str) -> list[str]:
            more = f"{piece(between)} calls | " * self._has_several(request)
            return [f"({' | '.join(names)}) ({more}{piece(closing)})"] * bool(names)

        ways = followed(full, (syntax.between or "")[shared:], syntax.closing[shared:])
        return [*rules, f"calls: {' | '.join(ways + followed(bare, tags.bare_between, tags.bare_closing))}"]

    def _text_rule(self, end: str) -> str:
        if special := self._special.search(end):
            before = _quoted(end[: special.start()])
            return f"text: TEXT {self._piece(end[special.start() :])}\nTEXT: {ANYTHING} {before}"
        return f"text[lazy]: {ANYTHING} {_quoted(end)}"

    def _tagged_value(self, value: Schema, whole: Schema, tags: Tags, end: str) -> str:
        if not is_text(value):
            definitions = {key: whole[key] for key in ("$defs", "definitions") if key in whole}
            schema = _json(definitions | value if isinstance(value, dict) else {}, {})
            return f"{self._piece(tags.before_value)} {schema} {self._piece(end.removeprefix(tags.after_text))}"
        if choices := [each for each in value.get("enum", ()) if isinstance(each, str)]:
            return f"{self._piece(tags.before_text)} ({' | '.join(map(_quoted, choices))}) {self._piece(end)}"
        return f"{self._piece(tags.before_text)} text"

    def _piece(self, text: str | None) -> str:
        parts = []
        for part in filter(None, self._special.split(text or "")):
            if part in self._specials:
                parts.append(f"<[{self._specials[part]}]>")
                continue
            runs = enumerate(VARYING.split(part))
            parts += [f"/{varying_pattern(run)}/" if number % 2 else _quoted(run) for number, run in runs if run]
        return " ".join(parts) or '""'


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _arguments(function: Function) -> Schema:
    is_listed = "properties" in function.parameters or not function.parameters.keys() - {"type"}
    return {"type": "object"} | ({"additionalProperties": False} if is_listed else {}) | function.parameters


def _json(schema: Schema, instead: Schema | None = None) -> str:
    """A schema that does not compile gives way to `instead`, so that one odd tool spoils no request."""
    rule = f"%json {json.dumps(schema | {'x-guidance': JSON_LAYOUT})}"
    return _json(instead) if instead is not None and LLMatcher.validate_grammar(f"start: {rule}") else rule
