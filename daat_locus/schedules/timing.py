"""When a stored schedule fires."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from itertools import islice

from cronsim import CronSim
from dateutil.relativedelta import relativedelta
from dateutil.rrule import rruleset, rrulestr
from pydantic import BaseModel


class Rule(BaseModel):
    days: list[str] = []
    """Recurrence rules as in RFC 5545, each with its start."""
    skipped: list[str] = []
    shift: dict[str, int] = {}
    """Added to each of those days."""
    clocks: list[time] = []
    ends: datetime | None = None
    """No firing is later."""

    def moments(self, after: datetime) -> Iterator[datetime]:
        days, shift = rruleset(), relativedelta(**self.shift)  # type: ignore[arg-type]
        for text in self.days:
            days.rrule(rrulestr(text))  # type: ignore[arg-type]
        for text in self.skipped:
            days.exrule(rrulestr(text))  # type: ignore[arg-type]
        for day in days.xafter(after.replace(tzinfo=None) - shift - timedelta(days=5)):
            for clock in sorted(self.clocks):
                moment = on_the_clock(datetime.combine(day, clock, after.tzinfo) + shift)
                if moment.timestamp() > after.timestamp():
                    after = moment
                    yield moment


def on_the_clock(moment: datetime) -> datetime:
    """A time that a clock change skips becomes the hour after."""
    return moment.astimezone(UTC).astimezone(moment.tzinfo)


@dataclass(frozen=True)
class Timing:
    first: datetime
    cron: str = ""
    """Only in schedules that were stored by release 0.1."""
    seconds: int = 0
    """A repeat that the clock on the wall does not affect, unless it is whole days."""
    rule: Rule | None = None

    def after(self, moment: datetime) -> datetime | None:
        """The next time, in the zone of `first`."""
        moment, due = moment.astimezone(self.first.tzinfo), None
        if self.cron:
            due = next(CronSim(self.cron, moment), None)
        elif self.seconds:
            start = self.first if self.seconds % 86400 == 0 else self.first.astimezone(UTC)
            repeats = max(int((moment.timestamp() - start.timestamp()) // self.seconds), 0)
            moments = (start + timedelta(seconds=(repeats + step) * self.seconds) for step in range(3))
            due = next(each for each in moments if each.timestamp() > moment.timestamp())
            due = due.astimezone(UTC).astimezone(self.first.tzinfo)
        elif self.rule:
            due = next(self.rule.moments(moment), None)
        ends = self.rule.ends if self.rule else None
        return None if due and ends and due.timestamp() > ends.timestamp() else due

    def firings(self, most: int) -> list[datetime]:
        def all_of_them() -> Iterator[datetime]:
            moment: datetime | None = self.first
            while moment:
                yield moment
                moment = self.after(moment)

        return list(islice(all_of_them(), most))
