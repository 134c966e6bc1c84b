"""Numbers and phrases for messages."""


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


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
