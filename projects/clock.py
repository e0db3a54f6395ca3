"""Times as rauf's files hold them: `2026-06-13T05:20:34.334Z`."""

from datetime import UTC, datetime


def now() -> datetime:
    return datetime.now(UTC)


def stamp(moment: datetime | None = None) -> str:
    text = (moment or now()).astimezone(UTC).isoformat(timespec="milliseconds")
    return text.replace("+00:00", "Z")


def parse(text: str | None) -> datetime | None:
    """Read a stored time. One without a zone is local; one that is no time at all is None."""
    try:
        return datetime.fromisoformat((text or "").strip().upper()).astimezone(UTC)
    except (ValueError, OverflowError):
        return None


def file_stamp() -> str:
    """The local time as it prefixes the names of archived files."""
    return now().astimezone().strftime("%Y%m%d-%H%M%S")
