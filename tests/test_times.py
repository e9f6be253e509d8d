"""Typed times, and when they fire."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from daat_locus.core.errors import Invalid
from daat_locus.schedules import phrases, times
from daat_locus.schedules.timing import Timing

PARIS = ZoneInfo("Europe/Paris")
NOW = datetime(2027, 3, 26, 14, 10, tzinfo=PARIS)  # a Friday; the clocks go forward on Sunday the 28th


@pytest.mark.parametrize(
    ("phrase", "expected"),
    [
        ("in 20 minutes", "03-26 14:30"),
        ("in 1 hour 30 minutes", "03-26 15:40"),
        ("in 48 hours", "03-28 15:10"),
        ("in 2 days", "03-28 14:10"),
        ("at 5", "03-26 17:00"),
        ("at 08:30", "03-27 08:30"),
        ("at 12 am", "03-27 00:00"),
        ("at quarter to 6 pm", "03-26 17:45"),
        ("tomorrow at halb 4 pm", "03-27 15:30"),
        ("tomorrow at afternoon", "03-27 15:00"),
        ("on Friday at 9:00 am", "04-02 09:00"),
        ("on Sunday at 02:30", "03-28 03:30"),
        ("on Wednesday of next week", "03-31 09:00"),
        ("on 3 May at noon", "05-03 12:00"),
        ("on 2.4. at 16:00", "04-02 16:00"),
        ("on Monday the 29th", "03-29 09:00"),
        ("20 minutes after", "03-26 14:30"),
        ("every first Friday, third Friday from May", "05-07 09:00, 05-21 09:00, ..."),
        ("1 week before 17 February", "02-10 09:00"),
        ("on 6 August at 3:00 pm zone Asia/Tokyo", "08-06 08:00"),
        ("every day at 8:00 am 2 times", "03-27 08:00, 03-28 08:00"),
        ("every weekday at 7:30 until 30 March", "03-29 07:30, 03-30 07:30"),
        ("every day at 6:00 pm for 2 days", "03-26 18:00, 03-27 18:00"),
        ("every day at 02:30", "03-27 02:30, 03-28 03:30, 03-29 02:30, ..."),
        ("every day at 8:00 am, 8:00 pm", "03-26 20:00, 03-27 08:00, 03-27 20:00, ..."),
        ("every Monday, Thursday at 6 pm", "03-29 18:00, 04-01 18:00, ..."),
        ("every Saturday to Monday", "03-27 09:00, 03-28 09:00, 03-29 09:00, 04-03 09:00, ..."),
        ("every hour", "03-26 15:10, 03-26 16:10, ..."),
        ("every 2 days at 10:00", "03-27 10:00, 03-29 10:00, ..."),
        ("every 2 weeks on Tuesday", "03-30 09:00, 04-13 09:00, 04-27 09:00, ..."),
        ("every month on the last day", "03-31 09:00, 04-30 09:00, 05-31 09:00, ..."),
        ("every month on the 30th from 1 January", "01-30 09:00, 02-29 09:00, 03-30 09:00, ..."),
        ("every 2nd, 4th Tuesday", "04-13 09:00, 04-27 09:00, 05-11 09:00, ..."),
        ("every month on the 2nd, 4th", "04-02 09:00, 04-04 09:00, 05-02 09:00, ..."),
        ("from the 29th until the 30th at 5:00 pm", "03-29 17:00, 03-30 17:00"),
        ("in 1 week from tomorrow at 6:30 pm", "04-03 18:30"),
        ("in 1 week from tomorrow", "04-03 09:00"),
        ("every second Wednesday", "04-14 09:00, 05-12 09:00, ..."),
        ("every last Thursday except May", "04-29 09:00, 06-24 09:00, ..."),
        ("every year on 2 October", "10-02 09:00, 10-02 09:00, ..."),
        ("every month 2 days before the 1st", "03-30 09:00, 04-29 09:00, ..."),
        ("every day except Sunday, 30 March", "03-27 09:00, 03-29 09:00, 03-31 09:00, ..."),
        ("every 3 hours between 9 am and 4 pm on weekday", "03-26 15:00, 03-29 09:00, 03-29 12:00, ..."),
    ],
)
def test_a_time_resolves_in_the_persons_zone_across_a_clock_change(phrase, expected):
    moments = [f"{each.astimezone(PARIS):%m-%d %H:%M}" for each in times.resolve(phrase, NOW).firings(9)]
    shown = expected.count(",") if expected.endswith("...") else 9
    assert ", ".join(moments[:shown] + ["..."] * (len(moments) > shown)) == expected


@pytest.mark.parametrize(
    "phrase",
    [
        "soon",
        "today at 9 am",
        "on 03/04",
        "on 30 February",
        "on Monday 3 April",
        "at 25:00",
        "every 5 seconds",
        "every other Tuesday",
        "every day at 8 am unless it rains",
        "tomorrow until Friday",
        "at 9 am zone Mars/Olympus",
    ],
)
def test_a_time_that_cannot_be_sure_is_refused(phrase):
    with pytest.raises(Invalid):
        times.resolve(phrase, NOW)


@pytest.mark.parametrize(
    ("old", "change", "expected"),
    [
        ("on 3 May at noon", "at 5:00 pm", "05-03 17:00"),
        ("on 3 May at noon", "on 4 May", "05-04 12:00"),
        ("on 3 May at noon", "2 hours later", "05-03 14:00"),
        ("every Monday at 8:00", "on Tuesday", "03-30 08:00, 04-06 08:00"),
        ("every 2 weeks on Monday from 5 April", "at 10:00", "04-05 10:00, 04-19 10:00"),
    ],
)
def test_a_move_keeps_what_it_does_not_mention(old, change, expected):
    timing = times.resolve(times.moved(change, old, times.resolve(old, NOW)), NOW)
    assert ", ".join(f"{moment:%m-%d %H:%M}" for moment in timing.firings(2)) == expected


def test_a_schedule_of_release_0_1_fires_as_it_did():
    timing = Timing(datetime(2027, 3, 27, 2, 30, tzinfo=PARIS), cron="30 2 * * *")
    assert [f"{moment:%d %H:%M}" for moment in timing.firings(3)] == ["27 02:30", "28 03:00", "29 02:30"]


CLAUSES = [st.from_regex(pattern, fullmatch=True) for pattern in phrases.CLAUSES.values()]


@given(st.lists(st.one_of(CLAUSES), min_size=1, max_size=3), st.integers(0, 400 * 24))
def test_any_typed_time_gives_rising_future_times_or_a_clear_error(clauses, hours):
    now = NOW + timedelta(hours=hours)
    try:
        moments = [moment.timestamp() for moment in [now, *times.resolve(" ".join(clauses), now).firings(4)]]
    except Invalid as problem:
        assert problem.cause
    else:
        assert moments == sorted(set(moments))


@pytest.mark.parametrize("change", ["tomorrow at 9:00", "in 20 minutes", "on 1 January 2020"])
def test_a_repeat_is_not_moved_to_a_single_day(change):
    old = "every 2 weeks on Tuesday at 7:00 pm"
    with pytest.raises(Invalid, match="repeats"):
        times.moved(change, old, times.resolve(old, NOW))
