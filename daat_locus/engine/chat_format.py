"""Turns messages into tokens with the GGUF's own chat template."""

import ctypes
import re
from collections.abc import Callable, Sequence
from datetime import date
from typing import NoReturn

import jinja2
import jinja2.ext
from jinja2.nodes import Node
from jinja2.parser import Parser
from jinja2.sandbox import ImmutableSandboxedEnvironment

from daat_locus.core.errors import Invalid
from daat_locus.core.model import Message
from daat_locus.engine.native import Weights

# A Unicode noncharacter. The prompt is tokenized in pieces split here, so a special token that it cuts stays text.
BREAK = "\ufdd0"
THINK, END_THINK = "<think>", "</think>"


def _refuse(message: str) -> NoReturn:
    raise jinja2.TemplateError(message)


class _GenerationTag(jinja2.ext.Extension):
    """`{% generation %}` marks the assistant's text for training, and means nothing here."""

    tags = {"generation"}  # noqa: RUF012  (the base class declares it so)

    def parse(self, parser: Parser) -> list[Node]:
        next(parser.stream)
        return parser.parse_statements(("name:endgeneration",), drop_needle=True)


class ChatFormat:
    def __init__(self, weights: Weights, template_name: str | None = None) -> None:
        self._weights = weights
        self._loaded_on = date.today()  # frozen, or midnight would change every cached prefix
        llama, vocabulary = weights.llama, weights.vocabulary
        special = llama.LLAMA_TOKEN_ATTR_CONTROL | llama.LLAMA_TOKEN_ATTR_USER_DEFINED | llama.LLAMA_TOKEN_ATTR_UNKNOWN
        self._specials = {
            self._text(token): token
            for token in range(weights.vocabulary_size)
            if llama.llama_vocab_get_attr(vocabulary, token) & special
        }
        texts = [re.escape(text) for text in self._specials if len(text.strip()) > 1]
        self._special_start = re.compile(f"(?={'|'.join(texts) or '(?!)'}).", re.DOTALL)
        self._bos: int = llama.llama_vocab_bos(vocabulary)
        self._adds_bos: bool = llama.llama_vocab_get_add_bos(vocabulary)
        self.end_tokens = {t for t in range(weights.vocabulary_size) if llama.llama_vocab_is_eog(vocabulary, t)}

        source = "" if template_name else weights.metadata("tokenizer.chat_template")
        self._builtin_name = template_name or "chatml"
        self.end_of_thought = self._specials.get(END_THINK) if THINK in source else None
        # A template comes with a downloaded file, so it is not trusted.
        environment = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols", _GenerationTag]
        )
        environment.globals.update(
            raise_exception=_refuse,
            bos_token=self._text(self._bos),
            eos_token=self._text(llama.llama_vocab_eos(vocabulary)),
        )
        self._template = environment.from_string(source) if source else None

    def tokens(
        self, messages: Sequence[Message], think: bool = False, reply: bool = True, undated: bool = False
    ) -> list[int]:
        """With `think`, the prompt ends inside an open thought. Without it, outside of any."""
        rows = [{"role": message.role, "content": self._as_text(message.content)} for message in messages]
        prompt = self._render(rows, think, reply, (lambda _: "") if undated else self._loaded_on.strftime)
        if reply and self.end_of_thought is not None:
            is_open = prompt.rstrip().endswith(THINK)
            if think != is_open:
                prompt += f"{THINK}\n" if think else f"\n{END_THINK}\n\n"
        tokens = [token for piece in prompt.split(BREAK) for token in self._weights.tokenize(piece, special=True)]
        return [self._bos, *tokens] if self._adds_bos and tokens[:1] != [self._bos] else tokens

    def _text(self, token: int) -> str:
        return self._weights.piece(token, special=True).decode(errors="replace") if token >= 0 else ""

    def _as_text(self, content: str) -> str:
        return self._special_start.sub(lambda match: match[0] + BREAK, content.replace(BREAK, ""))

    def _render(self, rows: list[dict[str, str]], think: bool, reply: bool, today: Callable[[str], str]) -> str:
        if self._template is None:
            return self._render_builtin(rows, reply)
        try:
            return self._template.render(
                messages=rows, add_generation_prompt=reply, enable_thinking=think, strftime_now=today
            )
        except jinja2.TemplateError as error:
            merged = _alternating(rows)
            if merged == rows:
                raise Invalid(f"The model's chat template refused these messages: {error}.") from error
            return self._render(merged, think, reply, today)

    def _render_builtin(self, rows: list[dict[str, str]], reply: bool) -> str:
        llama = self._weights.llama
        encoded = [(row["role"].encode(), row["content"].encode(errors="replace")) for row in rows]
        chat = (llama.llama_chat_message * len(rows))(*encoded)
        buffer = ctypes.create_string_buffer(sum(len(content) + 256 for _, content in encoded) + 1024)
        size = llama.llama_chat_apply_template(self._builtin_name.encode(), chat, len(rows), reply, buffer, len(buffer))
        if size < 0:
            raise Invalid(f"llama.cpp has no chat template named {self._builtin_name!r}.", "Correct engine.template.")
        return buffer.raw[:size].decode()


def _alternating(rows: list[dict[str, str]]) -> list[dict[str, str]]:
    """The same text for templates that know no system role, or that insist on taking turns."""
    merged: list[dict[str, str]] = []
    for row in rows:
        role = "user" if row["role"] == "system" else row["role"]
        if merged and merged[-1]["role"] == role:
            merged[-1]["content"] += "\n\n" + row["content"]
        else:
            merged.append({"role": role, "content": row["content"]})
    return merged
