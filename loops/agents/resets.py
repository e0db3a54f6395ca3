"""Reads from a limit banner when the limit ends."""

import re
from datetime import UTC, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}

_EPOCH = re.compile(r"\|(\d{10})\b")
_SPAN = r"(\d{1,5}(?:\.\d+)?) ?(d|h|m(?!s|o|ill)|s)[a-z]*"
_DELAY = re.compile(rf"(?:resets?|again|retry) (?:in|after) ((?:{_SPAN}(?:,| |and)*)+)", re.I)
_CLOCK = re.compile(
    rf"""(?:resets?|again)\ (?:at\ |on\ )?
    (?:(?P<month>{"|".join(_MONTHS)})[a-z]*\ (?P<day>\d\d?)(?:st|nd|rd|th)?,?[ ]
       (?:(?P<year>\d{{4}}),?\ )?(?:at\ )?)?
    (?P<hour>\d\d?)(?=:\d\d|\s?[ap]m)(?::(?P<minute>\d\d))?\s?(?P<half>[ap]m)?
    (?:\ ?\((?P<zone>[\w/+:-]+)\)|\ ?(?P<utc>(?:UTC|GMT)[\d+:-]*))?""",
    re.I | re.X,
)
_FIVE_HOURS = re.compile("5-hour|session limit", re.I)


def from_epoch(seconds: float | None) -> datetime | None:
    # Beyond ten digits it is not in seconds, and may be no date at all.
    return datetime.fromtimestamp(seconds, UTC) if seconds and seconds < 1e10 else None


def reset_time(banner: str, now: datetime) -> datetime | None:
    """None if the banner gives no time, or one that cannot be placed for certain."""
    if epoch := _EPOCH.search(banner):
        return from_epoch(int(epoch[1]))
    if delay := _DELAY.search(banner):
        spans = re.findall(_SPAN, delay[1].lower())
        return from_epoch(now.timestamp() + sum(float(n) * _SECONDS[unit] for n, unit in spans))
    if not (found := _CLOCK.search(banner)):
        return None
    try:
        name = found["zone"] or found["utc"]
        return _place(found, now, ZoneInfo(name) if name else None)
    except (ValueError, KeyError, OSError, OverflowError):  # no such zone, day or hour
        return None


def _place(found: re.Match[str], now: datetime, zone: tzinfo | None) -> datetime:
    """With no zone the time is local, as the agent runs on this machine."""
    hour = int(found["hour"])
    if found["half"]:
        hour = hour % 12 + (12 if found["half"].lower() == "pm" else 0)
    today = now.astimezone(zone).replace(
        hour=hour, minute=int(found["minute"] or 0), second=0, microsecond=0, tzinfo=zone
    )
    if found["month"]:
        month = _MONTHS.index(found["month"].lower()) + 1
        nearest_year = today.year + round((today.month - month) / 12)
        year = int(found["year"] or nearest_year)
        return today.replace(year=year, month=month, day=int(found["day"])).astimezone(UTC)
    # A banner can outlast its time, which then does not mean tomorrow.
    earliest = now - timedelta(hours=12 if _FIVE_HOURS.search(found.string) else 1)
    days = ((today + timedelta(days=shift)).astimezone(UTC) for shift in (-1, 0, 1, 2))
    return next(moment for moment in days if moment >= earliest)
