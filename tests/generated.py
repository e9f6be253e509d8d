"""Writes the committed files that are generated from the code: `make generated`."""

import json
import tempfile
from contextlib import contextmanager
from pathlib import Path

from pydantic import TypeAdapter

from daat_locus.config import loading, reference
from daat_locus.config.home import Home
from daat_locus.core.events import Event, Live
from daat_locus.daemon import Daemon

ROOT = Path(__file__).parent.parent


@contextmanager
def idle_daemon():
    with tempfile.TemporaryDirectory() as folder:
        daemon = Daemon(Home(Path(folder)), loading.parse("", "", {}))
        yield daemon
        daemon.store.close()
        daemon.tokens.close()


def openapi():
    with idle_daemon() as daemon:
        return json.dumps(daemon.app.openapi(), indent=1) + "\n"


FILES = {
    "schemas/openapi.json": openapi,
    "schemas/config.schema.json": reference.schema,
    "schemas/events.schema.json": lambda: json.dumps(TypeAdapter(Event | Live).json_schema(), indent=1) + "\n",
    "docs/settings.md": reference.page,
}

if __name__ == "__main__":
    for name, make in FILES.items():
        (ROOT / name).write_text(make())
