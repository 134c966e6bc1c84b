"""How much a text is about each thing that it names."""

import math

from extract.entities.context import Passage, Span
from extract.entities.known import Known, Standing

# Log-odds, from a ranking model fitted to reports whose subject is known, then rounded.
_BY_TYPE = {
    "malware": 0,
    "tool": -0.7,
    "actor": -1.5,
    "cve": -2.5,
    "technique": -4,
    "sector": -4,
    "country": -4,
}
_BY_STANDING = {
    Standing.NEW: -2,
    Standing.LISTED: -2,
    Standing.CURATED: 0,
    Standing.ATTACK: 0.5,
    Standing.CUSTOM: 0.5,
}
_IN_TITLE = 1.3
_SPREAD = 1.2
_PARTS = 8
_LEAST = 0.0001
_BIAS = -2.0
_USUAL_LENGTH = 6_000


def weight(passage: Passage, known: Known, spans: list[Span]) -> float:
    """From 0 to 1: higher for a name that is in the title, comes often, and runs through the whole text."""
    length = len(passage.text)
    parts_reached = len({start * _PARTS // length for start, _ in spans})
    score = (
        _BIAS
        + math.log(len(spans))
        + _IN_TITLE * (spans[0][0] < passage.body_start)
        + _SPREAD * parts_reached / _PARTS
        - math.log(length / _USUAL_LENGTH) / 2
        + _BY_TYPE[known.type]
        + (0 if known.type == "cve" else _BY_STANDING[known.standing])
    )
    return max(round(1 / (1 + math.exp(-score)), 4), _LEAST)
