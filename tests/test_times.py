"""Times as people write them."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from daat_locus.core.errors import Invalid
from daat_locus.schedules import times

PARIS = ZoneInfo("Europe/Paris")
NOW = datetime(2027, 3, 26, 14, 10, tzinfo=PARIS)  # a Friday; the clocks go forward on Sunday the 28th
WORDS = "in at on every next the 0 1 7 12 31 99 7:30 25:00 am pm hour days monday march tomorrow night half an".split()


@pytest.mark.parametrize(
    ("phrase", "expected"),
    [
        ("in 20 minutes", ["03-26 14:30"]),
        ("in an hour and a half", ["03-26 15:40"]),
        ("in 2h 15m", ["03-26 16:25"]),
        ("in half an hour", ["03-26 14:40"]),
        ("in 48 hours", ["03-28 15:10"]),
        ("in 2 days", ["03-28 14:10"]),
        ("at 5", ["03-26 17:00"]),
        ("at 08:30", ["03-27 08:30"]),
        ("at 12am", ["03-27 00:00"]),
        ("at quarter to 6 pm", ["03-26 17:45"]),
        ("tonight at 9", ["03-26 21:00"]),
        ("tonight at 1", ["03-27 01:00"]),
        ("tomorrow afternoon", ["03-27 15:00"]),
        ("Tomorrow, at 9", ["03-27 09:00"]),
        ("on Friday at 9am", ["04-02 09:00"]),
        ("on Sunday at 02:30", ["03-28 03:30"]),
        ("on 3 May at noon", ["05-03 12:00"]),
        ("April 2nd, 2027 at 6.15pm", ["04-02 18:15"]),
        ("2027-06-01 07:00", ["06-01 07:00"]),
        ("every weekday at 7:30", ["03-29 07:30", "03-30 07:30"]),
        ("08:30 every day", ["03-27 08:30", "03-28 08:30", "03-29 08:30"]),
        ("every day at 02:30", ["03-27 02:30", "03-28 03:00", "03-29 02:30"]),
        ("every Monday and Thursday at 6pm", ["03-29 18:00", "04-01 18:00"]),
        ("every Saturday to Monday", ["03-27 09:00", "03-28 09:00", "03-29 09:00", "04-03 09:00"]),
        ("hourly", ["03-26 15:10", "03-26 16:10"]),
        ("every other day at 10:00", ["03-27 10:00", "03-29 10:00"]),
        ("every month on the 31st", ["03-31 09:00", "04-30 09:00"]),
    ],
)
def test_a_time_resolves_in_the_persons_zone_across_a_clock_change(phrase, expected):
    timing = times.resolve(phrase, NOW)
    moments = [timing.first]
    while len(moments) < len(expected):
        moments.append(timing.after(moments[-1]))
    assert [f"{moment:%m-%d %H:%M}" for moment in moments] == expected
    assert (timing.after(timing.first) is None) == (len(expected) == 1)


@pytest.mark.parametrize(
    "phrase",
    [
        "soon",
        "today at 9am",
        "on 03/04",
        "on 30 February",
        "at 25:00",
        "every 5 seconds",
        "at 9am EST",
        "at 3pm Tokyo time",
    ],
)
def test_a_time_that_cannot_be_sure_is_refused(phrase):
    with pytest.raises(Invalid):
        times.resolve(phrase, NOW)


@given(st.lists(st.sampled_from(WORDS), max_size=6), st.integers(0, 400 * 24))
def test_any_words_give_a_future_time_or_a_clear_error(words, hours):
    now = NOW + timedelta(hours=hours)
    phrase = " ".join(words)
    try:
        timing = times.resolve(phrase, now)
    except Invalid as problem:
        assert problem.remedy
    else:
        following = timing.after(timing.first)
        assert now.timestamp() < timing.first.timestamp() < (following.timestamp() if following else float("inf"))
