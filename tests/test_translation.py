"""The daemon's own sentences in Chinese."""

import re
import tomllib

from hypothesis import given
from hypothesis import strategies as st

from daat_locus.server.pages import WEBUI
from daat_locus.server.translating import Translator
from tests.sentences import sentences

TABLES = tomllib.loads((WEBUI / "locales/zh-CN.said.toml").read_text())
translate = Translator(TABLES)


def test_every_error_and_setting_is_translated():
    filled = {sentence.replace("{}", "7") for sentence in sentences()}
    assert sorted(text for text in filled if translate(text) == text) == []


def test_a_translation_keeps_each_slot():
    slots = re.compile(r"\{\d?\}")
    assert [key for key, text in TABLES["sentences"].items() if len(slots.findall(text)) > key.count("{}")] == []


def test_what_a_person_or_model_wrote_stays_as_it_is():
    assert translate("Nothing was changed.") != "Nothing was changed."
    assert translate("Nothing was changed.", ["Nothing was changed."]) == "Nothing was changed."
    assert translate("```\nNothing was changed.\n```") == "```\nNothing was changed.\n```"


@given(st.lists(st.sampled_from([*list(TABLES["sentences"])[::9], "\n", "```", "\0", "{0}", "\\1"]), max_size=6))
def test_any_text_translates_without_losing_a_value(pieces):
    text = " ".join(pieces).replace("{}", "π")
    assert ("π" in translate(text)) == ("π" in text) and translate(text).count("\0") == text.count("\0")


def test_a_cause_inside_a_sentence_is_translated_too():
    for text in ("verbosity: Input should be less than or equal to 2.", "The model mock went silent."):
        assert set(re.findall("[A-Za-z]+", translate(text))) <= {"verbosity", "mock"}
