"""Times of day as people say them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from unicode_rbnf import RbnfEngine

from daat_locus.schedules.spoken import in_figures


@pytest.mark.parametrize(
    ("said", "written"),
    [
        ("at a quarter to one", "at 12:45"),
        ("Twenty-five past six", "6:25"),
        ("at twenty five to 9pm", "at 8:35pm"),
        ("tomorrow at half six", "tomorrow at 6:30"),
        ("um halb eins", "um 12:30"),
        ("um fünf vor halb zwölf", "um 11:25"),
        ("um Viertel nach 8", "um 8:15"),
        ("dreiviertel sieben", "6:45"),
        ("a la una y veinte", "a la 1:20"),
        ("a las doce menos cuarto", "a las 11:45"),
        ("a las ocho y treinta y cinco", "a las 8:35"),
        ("周二十点半", "周二10:30"),
        ("晚上差一刻两点", "晚上1:45"),
        ("七点零五分", "7:05"),
        ("十一点三刻", "11:45"),
    ],
)
def test_a_spoken_time_is_written_in_figures(said, written):
    assert in_figures(said) == written


@pytest.mark.parametrize(
    "said",
    [
        "from five to six",
        "every hour, 10 to 4",
        "buy half 2 kg",
        "in half an hour",
        "a las 8 y a las 9",
        "los días 3 y 15",
        "zwei Tage vor 3. Mai",
        "zehn vor 8:30",
        "九点一定叫我",
        "八点10个鸡蛋",
    ],
)
def test_other_words_stay(said):
    assert in_figures(said) == said


SPELLERS = {language: RbnfEngine.for_language(language) for language in ("en", "es", "zh")}


@given(st.integers(1, 12), st.integers(1, 59))
def test_any_hour_and_minute_comes_back(hour, minute):
    forms = {"en": "{1} past {0}", "es": "las {0} y {1}", "zh": "{0}点过{1}分"}
    for language, form in forms.items():
        words = (SPELLERS[language].format_number(number).text for number in (hour, minute))
        assert in_figures(form.format(*words)).removeprefix("las ") == f"{hour}:{minute:02}"
