"""Time zone names. It imports little, since `send` needs it."""

from zoneinfo import ZoneInfo


def is_zone(name: str) -> bool:
    try:
        return bool(ZoneInfo(name))
    except KeyError, ValueError, OSError:
        return False
