"""The limit on requests per minute."""

import math
import time
from collections import Counter

from fastapi import HTTPException

WINDOW_SECONDS = 60


class Throttle:
    """Used from the event loop only, so it needs no lock."""

    def __init__(self, per_minute: int) -> None:
        self._limit = per_minute
        self._counts: Counter[str] = Counter()
        self._window_ends = 0.0

    def count(self, caller: str) -> None:
        now = time.monotonic()
        if now >= self._window_ends:
            self._counts.clear()
            self._window_ends = now + WINDOW_SECONDS
        self._counts[caller] += 1
        if self._counts[caller] > self._limit:
            seconds = math.ceil(self._window_ends - now)
            message = f"A caller may send {self._limit:,} requests a minute. Try again in {seconds} s."
            raise HTTPException(429, message, {"retry-after": str(seconds)})
