"""Pulls one model, and prints its progress as lines of JSON. It is a process, so that it can be cancelled."""

import json
import sys
from pathlib import Path

from daat_locus.core.errors import Problem
from daat_locus.engine.model_files import ModelFiles


def report(detail: str, progress: float | None) -> None:
    print(json.dumps([detail, progress]), flush=True)


if __name__ == "__main__":
    try:
        ModelFiles(Path(sys.argv[1])).pull(sys.argv[2], sys.argv[3], report)
    except (Problem, OSError) as error:
        report(str(error), None)
        sys.exit(1)
