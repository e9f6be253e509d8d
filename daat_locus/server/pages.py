"""The dashboard's templates and its message catalogues."""

import functools
import json
import tomllib
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import jinja2
from fastapi.responses import HTMLResponse

from daat_locus.core.changes import describe, net_changes
from daat_locus.core.turn import Turn
from daat_locus.server import markup
from daat_locus.undo.wording import reasons

_package = Path(__file__).parent.parent
# A wheel carries the folder inside the package; a checkout has it alongside.
WEBUI = _package / "webui" if (_package / "webui").is_dir() else _package.parent / "webui"


@functools.cache
def catalogue(locale: str) -> dict[str, str]:
    return tomllib.loads((WEBUI / "locales" / f"{locale}.toml").read_text(encoding="utf-8"))


class Pages:
    def __init__(self, locale: Callable[[], str]) -> None:
        self._templates = jinja2.Environment(
            loader=jinja2.FileSystemLoader(WEBUI / "templates"),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        self._templates.globals.update(locale=locale, t=lambda key, **values: catalogue(locale())[key].format(**values))
        self._templates.filters.update(
            markdown=markup.markdown,
            diff=markup.diff,
            call=str,
            net=net_changes,
            described=describe,
            undo_reasons=reasons,
            day=lambda seconds: f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d}",
            typed=lambda value: "" if value is None else value if isinstance(value, str) else json.dumps(value),
        )

    def page(self, name: str, status: int = 200, **values: Any) -> HTMLResponse:
        return HTMLResponse(self._templates.get_template(f"{name}.html").render(values), status)

    def turn(self, turn: Turn) -> str:
        macros: Any = self._templates.get_template("turn.html").module
        return str(macros.turn(turn))
