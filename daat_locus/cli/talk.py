"""`daat-locus send` and `daat-locus chat`."""

import json
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from daat_locus.cli.daemon import Json
from daat_locus.config.home import Home

EXIT_CODES = {"done": 0, "failed": 1, "waiting": 3, "queued": 3, "cancelled": 4}
SessionOption = Annotated[str | None, typer.Option("--session", help="Continue this conversation.")]
Continue = Annotated[bool, typer.Option("--continue", "-c", help="Continue the latest conversation in this folder.")]
WorkspaceOption = Annotated[Path | None, typer.Option("--workspace", help="Default: the current folder.")]
Yes = Annotated[
    bool,
    typer.Option(
        "--yes", "-y", help="Approve changes that can be undone, unless a check doubts them. All else still asks."
    ),
]


def send(
    text: Annotated[str, typer.Argument(help="The request. Leave it out, or give -, to read standard input.")] = "-",
    session: SessionOption = None,
    resume: Continue = False,
    workspace: WorkspaceOption = None,
    yes: Yes = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Stop after the plan.")] = False,
    as_json: Json = False,
) -> None:
    """Send one request. Exit codes: 0 done, 1 failed, 3 waiting for approval, 4 cancelled."""
    from daat_locus.cli.terminal import Terminal

    text = sys.stdin.read() if text == "-" else text
    terminal = Terminal(Home(), session, os.path.abspath(workspace or "."), yes, quiet=as_json)
    if resume and not session:
        terminal.resume_last()
    result = terminal.say(text, dry_run)
    if as_json:
        print(json.dumps(result, ensure_ascii=False))
    raise typer.Exit(EXIT_CODES[result.get("status", "done")])


def chat(
    session: SessionOption = None, resume: Continue = False, workspace: WorkspaceOption = None, yes: Yes = False
) -> None:
    """Talk in the terminal. Tab completes /commands and $skills, and Ctrl-D leaves."""
    import re

    from prompt_toolkit import PromptSession
    from prompt_toolkit.completion import WordCompleter
    from prompt_toolkit.history import FileHistory
    from prompt_toolkit.patch_stdout import patch_stdout

    from daat_locus.cli.terminal import Terminal
    from daat_locus.core.errors import Problem

    home = Home().create()
    terminal = Terminal(home, session, os.path.abspath(workspace or "."), yes, quiet=False)
    if resume and not session:
        terminal.resume_last()
    home.chat_history.touch(mode=0o600)
    completer = WordCompleter(terminal.completions, pattern=re.compile(r"\S+"))
    prompt: PromptSession[str] = PromptSession(
        "> ", history=FileHistory(home.chat_history), completer=completer, complete_while_typing=False
    )
    print(f"Conversation {terminal.session}. /help lists the commands, and Ctrl-D leaves.")
    while True:
        try:
            with patch_stdout(), terminal.announcing():
                text = prompt.prompt().strip()
            if text:
                terminal.say(text)
        except Problem as problem:
            print(problem)
        except KeyboardInterrupt:
            continue
        except EOFError:
            return
