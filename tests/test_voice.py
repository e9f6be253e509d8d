"""Speech, through a real Whisper model that the daemon pulls when it is first needed."""

import io
import re
import subprocess
import wave
from contextlib import closing

import av
import pytest
from playwright.sync_api import expect

from tests.bot_api import BotApi
from tests.browser import LOOKS, chromium, log_in
from tests.conftest import needs
from tests.outside import ScriptedModel
from tests.process import DaemonProcess

SENTENCE, HEARD = "What is the weather like in London today?", re.compile("in London today", re.I)


@pytest.fixture(scope="module")
def speech(tmp_path_factory):
    path = tmp_path_factory.mktemp("speech") / "speech.wav"
    subprocess.run([needs("espeak-ng"), "-s", "140", "-w", path, SENTENCE], check=True)
    return path


@pytest.fixture(scope="module")
def listening(tmp_path_factory):
    with closing(ScriptedModel()) as model, closing(BotApi()) as bot:
        config = model.config() | bot.config() | {"voice": {"model": "openai/whisper-tiny"}}
        with DaemonProcess(tmp_path_factory.mktemp("voice"), config) as daemon:
            yield daemon, bot


def as_voice_note(path):
    with av.open(path) as source, av.open(data := io.BytesIO(), "w", "ogg") as target:
        stream = target.add_stream("libopus", 48000, layout="mono")
        for frame in [*source.decode(audio=0), None]:
            target.mux(stream.encode(frame))
    return data.getvalue()


def test_a_voice_note_is_shown_and_taken_as_the_request(listening, speech):
    daemon, bot = listening
    assert daemon.get("/api/models")["installed"] == []
    bot.write(11, "hello")
    daemon.post("/api/telegram/people", code=re.search(r"code is (\w+)", bot.wait_for(11, "pairing code")["text"])[1])
    bot.files["v"] = as_voice_note(speech)
    bot.write(11, voice={"file_id": "v", "file_unique_id": "u", "duration": 3})
    assert HEARD.search(bot.wait_for(11, "I heard", 300)["text"]) and bot.wait_for(11, "Finished.")


def test_silence_and_what_is_no_recording_are_refused(listening):
    with wave.open(silence := io.BytesIO(), "wb") as file:
        file.setparams((1, 2, 16000, 0, "NONE", ""))
        file.writeframes(bytes(64000))
    for data, cause in ((silence.getvalue(), "no words"), (b"#EXTM3U\nfile:///etc/passwd", "not a recording")):
        assert cause in listening[0].http.post("/api/transcriptions", content=data).json()["error"]["message"]


@pytest.mark.parametrize(("viewport", "theme", "locale"), LOOKS, ids=["wide-light-en", "narrow-dark-zh"])
def test_the_microphone_button_sends_what_was_said(listening, speech, viewport, theme, locale):
    daemon = listening[0]
    daemon.set("locale", locale)
    fake = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
    # A browser gives a microphone only to a secure context, which loopback is.
    fake += [f"--use-file-for-fake-audio-capture={speech}%noloop", "--host-resolver-rules=MAP * 127.0.0.1"]
    with chromium(needs("chromium"), *fake) as browser:
        page = log_in(browser.new_page(base_url=daemon.url, viewport=viewport, color_scheme=theme), daemon)
        page.click("#microphone")
        expect(page.locator("#microphone")).to_have_attribute("aria-pressed", "true")
        page.wait_for_timeout(4000)  # the length of the sentence
        page.click("#microphone")
        expect(page.locator(".request")).to_have_text(HEARD, timeout=300_000)
