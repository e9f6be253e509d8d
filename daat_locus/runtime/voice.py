"""Turns speech into text, on this machine."""

import array
import asyncio
import base64
import sys
from collections.abc import Callable
from contextlib import suppress

import psutil

from daat_locus.config.settings import Settings
from daat_locus.core.errors import Invalid, Unavailable
from daat_locus.runtime.pulls import Pulls
from daat_locus.runtime.sessions import DEFAULT_WORKSPACE, Sessions
from daat_locus.tools.child import in_child

LARGEST_RECORDING = 25 << 20
# Whisper makes words up for silence.
QUIETEST_PEAK = 100


class Voice:
    def __init__(self, sessions: Sessions, pulls: Pulls, settings: Callable[[], Settings]) -> None:
        self._sessions, self._pulls, self._settings = sessions, pulls, settings
        self._one_at_a_time = asyncio.Lock()

    async def transcribe(self, recording: bytes) -> str:
        settings, workspace = self._settings(), self._sessions.workspace(DEFAULT_WORKSPACE)
        samples = base64.b64decode(await in_child(workspace, "audio.samples", [], contents={"recording": recording}))
        text = ""
        if await asyncio.to_thread(max, array.array("h", samples) or [0]) > QUIETEST_PEAK:
            model = await self._pulls.ensure(settings.voice.model)
            threads = settings.engine.threads or min(psutil.cpu_count() or 1, 4)
            async with self._one_at_a_time:
                text = await _run(
                    [sys.executable, "-P", "-m", "daat_locus.engine.transcribing", model, threads], samples
                )
        if not any(map(str.isalnum, text)):
            raise Invalid("I heard no words in that.", "Try again, nearer the microphone.")
        return text


async def _run(command: list[object], samples: bytes) -> str:
    pipe, nowhere = asyncio.subprocess.PIPE, asyncio.subprocess.DEVNULL
    child = await asyncio.create_subprocess_exec(*map(str, command), stdin=pipe, stdout=pipe, stderr=nowhere)
    try:
        output, _ = await child.communicate(samples)
    finally:
        with suppress(ProcessLookupError):
            child.kill()
    if child.returncode:
        raise Unavailable("The speech model failed.", "Check that voice.model names a Whisper repo.")
    return " ".join(output.decode(errors="replace").split())
