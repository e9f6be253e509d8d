"""Takes the tool calls out of a reply as it streams."""

import json
from collections.abc import Sequence
from dataclasses import replace

from daat_locus.core.model import Chunk, Finished, Function, FunctionCall, Text
from daat_locus.engine.call_syntax import CallSyntax
from daat_locus.engine.text_stream import TextStream


class CallStream:
    def __init__(self, syntax: CallSyntax, functions: Sequence[Function]) -> None:
        self._syntax, self._functions = syntax, functions
        self._words, self._whole, self._has_begun = TextStream([syntax.trigger]), "", False

    def feed(self, chunk: Chunk) -> list[Chunk]:
        if isinstance(chunk, Finished):
            return [*self._shown(self._words.flush()), replace(chunk, calls=self._calls())]
        if not isinstance(chunk, Text) or chunk.reasoning:
            return [chunk]
        start, header = len(self._whole), self._syntax.words_header
        self._whole += chunk.text
        if self._words.stopped or header.startswith(self._whole):
            return []
        if header and not self._whole.startswith(header):
            self._words.stopped = True
            return []
        return self._shown(self._words.feed(self._whole[max(start, len(header)) :].encode()))

    def _shown(self, text: str) -> list[Chunk]:
        text = text if self._has_begun else text.lstrip()
        self._has_begun |= bool(text)
        return [Text(text)] * bool(text)

    def _calls(self) -> list[FunctionCall]:
        written = self._whole.partition(self._syntax.trigger)[2] * self._words.stopped
        return [
            FunctionCall("", name, json.dumps(arguments, ensure_ascii=False))
            for name, arguments in (self._syntax.read(written, self._functions) if written else [])
        ]
