"""Numbers, times and phrases as they are written."""

from datetime import UTC, datetime


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def utc_stamp(moment: datetime, timespec: str = "seconds") -> str:
    """ISO 8601, ending in Z."""
    return moment.astimezone(UTC).isoformat(timespec=timespec).replace("+00:00", "Z")


def duration(milliseconds: int) -> str:
    seconds = milliseconds / 1000
    for unit, length in ("day", 86_400), ("hour", 3_600), ("minute", 60):
        if seconds >= 2 * length:
            return counted(round(seconds / length), unit)
    return counted(max(round(seconds), 1), "second")


def shortened(sentence: str, characters: int) -> str:
    """On one line, and without its full stop."""
    text = " ".join(sentence.split()).rstrip(".")
    return text if len(text) <= characters else f"{text[: characters - 1]}…"
