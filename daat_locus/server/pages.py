"""The dashboard's templates and its message catalogues."""

import functools
import tomllib
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import jinja2
import tomlkit
from fastapi.responses import HTMLResponse

from daat_locus.core.changes import describe, is_in_git, net_changes
from daat_locus.core.errors import Problem
from daat_locus.core.text import COMMAND_NAMES, spelled
from daat_locus.core.turn import Turn
from daat_locus.server import markup
from daat_locus.server.steps import plainly
from daat_locus.server.translating import Translator
from daat_locus.undo.wording import reasons

_package = Path(__file__).parent.parent
# A wheel carries the folder inside the package; a checkout has it alongside.
WEBUI = _package / "webui" if (_package / "webui").is_dir() else _package.parent / "webui"
LANGUAGES = {"en-US": "English", "zh-CN": "简体中文"}


def _as_toml(value: Any) -> str:
    """As it is typed back in."""
    return "" if value == {} else str(tomlkit.item(value).as_string())


@functools.cache
def catalogue(locale: str) -> dict[str, str]:
    return tomllib.loads((WEBUI / "locales" / f"{locale}.toml").read_text(encoding="utf-8"))


@functools.cache
def translator(locale: str) -> Translator:
    path = WEBUI / "locales" / f"{locale}.said.toml"
    return Translator(tomllib.loads(path.read_text(encoding="utf-8")) if path.exists() else {})


class Pages:
    def __init__(self, locale: Callable[[], str]) -> None:
        self._locale = locale
        self._templates = jinja2.Environment(
            loader=jinja2.FileSystemLoader(WEBUI / "templates"),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        self._templates.globals.update(locale=locale, t=lambda key, **values: catalogue(locale())[key].format(**values))
        self._templates.globals.update(commands=COMMAND_NAMES, languages=LANGUAGES)
        self._templates.filters.update(
            markdown=markup.markdown,
            said=self.said,
            part=lambda text: translator(locale()).part(text),
            plainly=lambda step, is_done: plainly(step, is_done, catalogue(locale())),
            spelled=spelled,
            made=lambda changes: [c for c in changes if c.after and c.after.kind == "file" and not is_in_git(c)],
            diff=markup.diff,
            address=lambda path, /, **query: f"{path}?{urlencode(query)}",
            call=str,
            net=net_changes,
            described=describe,
            undo_reasons=reasons,
            day=lambda seconds: f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d}",
            typed=lambda value: "" if value is None else value if isinstance(value, str) else _as_toml(value),
        )

    def page(self, name: str, status: int = 200, **values: Any) -> HTMLResponse:
        return HTMLResponse(self._templates.get_template(f"{name}.html").render(values), status)

    def said(self, text: str | Problem, foreign: Sequence[str] = ()) -> str:
        """One of the daemon's own texts, in the dashboard's language."""
        parts = [text.cause, text.remedy] if isinstance(text, Problem) else [text]
        return " ".join(translator(self._locale())(part, foreign) for part in parts).strip()

    def turn(self, turn: Turn, session: str, spoken: str) -> str:
        macros: Any = self._templates.get_template("turn.html").module
        return str(macros.turn(turn, session, spoken))
