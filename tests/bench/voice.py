"""Word error rate and time on synthesized speech, through REST: `python -m tests.bench.voice`. Needs piper-tts."""

import argparse
import io
import re
import statistics
import tempfile
import time
import wave
from contextlib import closing

from daat_locus.config.home import Home
from daat_locus.config.settings import VoiceSettings
from tests.outside import ScriptedModel
from tests.process import DaemonProcess

VOICES = [
    "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
    "en/en_US/john/medium/en_US-john-medium.onnx",
    "en/en_GB/cori/high/en_GB-cori-high.onnx",
]
# None holds a number, whose spelling would count as an error.
REQUESTS = [
    "Remind me to take the washing in before it gets dark.",
    "How much did we spend on the garden last summer?",
    "Put lentils, ginger and a tin of coconut milk on the shopping list.",
    "When does the insurance for the caravan run out?",
    "Move the scanned receipts into a folder for each month.",
    "Write a polite letter to the council about the broken street light.",
    "Did the backup finish without errors last night?",
    "Remember that the spare key is under the blue flower pot.",
    "What is on my calendar for the rest of the week?",
    "Find the recipe with mushrooms and tell me how long it takes.",
    "Cancel the reminder about the dentist, I have already been.",
    "Is there enough space on the disk for the holiday videos?",
]


def spoken(voice_file, texts):
    from huggingface_hub import hf_hub_download
    from piper_tts import PiperVoice

    voice = PiperVoice.load(*(hf_hub_download("rhasspy/piper-voices", voice_file + end) for end in ("", ".json")))
    for text in texts:
        with wave.open(data := io.BytesIO(), "wb") as file:
            voice.synthesize_wav(text, file)
            seconds = file.getnframes() / file.getframerate()
        yield text, data.getvalue(), seconds


def words(text):
    return re.findall(r"[\w']+", text.casefold())


def edits(said, heard):
    row = list(range(len(heard) + 1))
    for count, word in enumerate(said, 1):
        above, row = row, [count]
        for place, other in enumerate(heard):
            row.append(min(above[place] + (word != other), above[place + 1] + 1, row[-1] + 1))
    return row[-1]


def report(daemon, name, clips):
    errors, times = 0, []
    for text, data, _ in clips:
        started = time.perf_counter()
        heard = daemon.http.post("/api/transcriptions", content=data).raise_for_status().json()["text"]
        times.append(time.perf_counter() - started)
        errors += edits(words(text), words(heard))
    total, length = sum(len(words(text)) for text, _, _ in clips), statistics.median(clip[2] for clip in clips)
    print(f"{name}: {errors} errors in {total} words; median {statistics.median(times):.1f} s for {length:.1f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=VoiceSettings().model)
    config = {"voice": {"model": parser.parse_args().model}}
    short = [clip for voice in VOICES for clip in spoken(voice, REQUESTS)]
    long = [clip for voice in VOICES for clip in spoken(voice, [" ".join(REQUESTS)])]
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(ScriptedModel()) as model,
        DaemonProcess(folder, model.config() | config, Home().cache) as daemon,
    ):
        daemon.http.post("/api/transcriptions", content=short[0][1]).raise_for_status()  # pulls the model
        report(daemon, "One request", short)
        report(daemon, "All of them in one clip", long)


if __name__ == "__main__":
    main()
