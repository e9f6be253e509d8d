"""Turns a request into tokens, with the GGUF's own chat template or one that llama.cpp knows by name."""

import ctypes
import re
from dataclasses import replace
from datetime import date
from typing import Any

from daat_locus.core.errors import Invalid
from daat_locus.core.model import Message, Request
from daat_locus.engine import call_history, call_syntax
from daat_locus.engine.chat_template import END_THINK, THINK, ChatTemplate, Row
from daat_locus.engine.native import Weights
from daat_locus.engine.slots import common_length

# A Unicode noncharacter. The prompt is tokenized in pieces split here, so a special token that it cuts stays text.
BREAK = "\ufdd0"


class ChatFormat:
    def __init__(self, weights: Weights, template_name: str | None = None, source: str | None = None) -> None:
        self._weights = weights
        self._loaded_on = date.today()  # frozen, or midnight would change every cached prefix
        llama, vocabulary = weights.llama, weights.vocabulary
        special = llama.LLAMA_TOKEN_ATTR_CONTROL | llama.LLAMA_TOKEN_ATTR_USER_DEFINED | llama.LLAMA_TOKEN_ATTR_UNKNOWN
        self.specials = {
            self._text(token): token
            for token in range(weights.vocabulary_size)
            if llama.llama_vocab_get_attr(vocabulary, token) & special
        }
        texts = [re.escape(text) for text in self.specials if len(text.strip()) > 1]
        self._special_start = re.compile(f"(?={'|'.join(texts) or '(?!)'}).", re.DOTALL)
        self._bos: int = llama.llama_vocab_bos(vocabulary)
        self._adds_bos: bool = llama.llama_vocab_get_add_bos(vocabulary)
        self.end_tokens = {t for t in range(weights.vocabulary_size) if llama.llama_vocab_is_eog(vocabulary, t)}

        source = "" if template_name else source or weights.metadata("tokenizer.chat_template")
        self._builtin_name = template_name or "chatml"
        self.end_of_thought = self.specials.get(END_THINK) if THINK in source else None
        eos = self._text(llama.llama_vocab_eos(vocabulary))
        self._template = ChatTemplate(source, self._text(self._bos), eos) if source else None
        self._own_calls, self._shows_tools = None, False
        if self._template:
            ending = weights.tokenize(self._template.ending.strip(), special=True)[:1]
            self.end_of_words = {token for token in ending if token in self.specials.values()}
            marks = [self._text(token) for token in self.end_tokens] + [self._template.ending.strip()]
            self._own_calls = call_syntax.learn(self._template, list(filter(None, marks)))
            self._shows_tools = call_syntax.shows_tools(self._template)
        else:
            self.end_of_words = set()
        self.calls = self._own_calls or call_syntax.COMMON

    def tokens(self, request: Request, think: bool = False) -> list[int]:
        """With `think`, the prompt ends inside an open thought. Without it, outside of any."""
        rows, tools = self._rows(request)
        if self._template:
            today = (lambda _: "") if request.undated else self._loaded_on.strftime
            prompt = self._template.render(rows, tools, think, reply=True, today=today)
        else:
            prompt = self._render_builtin(rows)
        if request.may_call:
            prompt = prompt.removesuffix(self.calls.words_header)
        tokens = [token for piece in prompt.split(BREAK) for token in self._weights.tokenize(piece, special=True)]
        return [self._bos, *tokens] if self._adds_bos and tokens[:1] != [self._bos] else tokens

    def lasting_tokens(self, request: Request, think: bool = False) -> list[int]:
        """The start of every prompt that goes on from these messages. A template may treat the last one apart."""
        roles = ["assistant", "user"] if request.messages[-1].role in ("user", "tool") else ["user"]
        first, second = (
            self.tokens(replace(request, messages=[*request.messages, *(Message(role, text) for role in roles)]), think)  # type: ignore[arg-type]
            for text in ("A", "7")
        )
        return first[: common_length(first, second)]

    def _rows(self, request: Request) -> tuple[list[Row], list[Row]]:
        tools = self._as_text([call_syntax.tool_row(function) for function in request.functions])
        if self._own_calls:
            rows = call_history.native_rows(request.messages, self._as_text, self._own_calls.between is None)
        else:
            rows = call_history.written_rows(request.messages, self._as_text)
        return (call_history.with_offer(rows, tools), []) if tools and not self._shows_tools else (rows, tools)

    def _text(self, token: int) -> str:
        return self._weights.piece(token, special=True).decode(errors="replace") if token >= 0 else ""

    def _as_text(self, value: Any) -> Any:
        if isinstance(value, str):
            return self._special_start.sub(lambda match: match[0] + BREAK, value.replace(BREAK, ""))
        if isinstance(value, dict):
            return {self._as_text(key): self._as_text(item) for key, item in value.items()}
        return [self._as_text(item) for item in value] if isinstance(value, list) else value

    def _render_builtin(self, rows: list[Row]) -> str:
        llama = self._weights.llama
        encoded = [(row["role"].encode(), row["content"].encode(errors="replace")) for row in rows]
        chat = (llama.llama_chat_message * len(rows))(*encoded)
        buffer = ctypes.create_string_buffer(sum(len(content) + 256 for _, content in encoded) + 1024)
        size = llama.llama_chat_apply_template(self._builtin_name.encode(), chat, len(rows), True, buffer, len(buffer))
        if size < 0:
            raise Invalid(f"llama.cpp has no chat template named {self._builtin_name!r}.", "Correct engine.template.")
        return buffer.raw[:size].decode()
