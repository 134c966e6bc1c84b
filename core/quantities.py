"""A flow's measures as they are said: 12 s, 2.7 kB, 20 to 29."""

from core.records.flows import Unit

_MULTIPLES: dict[Unit, tuple[tuple[float, str], ...]] = {
    "seconds": ((1e-6, " µs"), (1e-3, " ms"), (1, " s")),
    "bytes": ((1, " B"), (1e3, " kB"), (1e6, " MB"), (1e9, " GB")),
    "rate": ((1, "/s"), (1e3, "k/s"), (1e6, "M/s")),
    "count": ((1, ""),),
}


def quantity(value: float, unit: Unit, digits: int = 2) -> str:
    return "".join(_scaled(value, unit, digits))


def span(low: float, high: float, unit: Unit, digits: int = 2) -> str:
    first, last = _scaled(low, unit, digits), _scaled(high, unit, digits)
    if first == last:
        return "".join(first)
    return f"{first[0] if first[1] == last[1] or not low else ''.join(first)}–{''.join(last)}"


def _scaled(value: float, unit: Unit, digits: int) -> tuple[str, str]:
    rounded = float(f"{value:.{digits}g}")
    multiples = _MULTIPLES[unit]
    size, symbol = max((pair for pair in multiples if pair[0] <= (rounded or 1)), default=multiples[0])
    return f"{rounded / size:,.6f}".rstrip("0").rstrip("."), symbol
