"""The entity labels of a text, best first."""

import math
from collections import Counter
from collections.abc import Sequence

from core.records.reports import Entity, Label
from extract.entities.catalog import Known
from extract.entities.context import Passage, Span
from extract.entities.newcomers import new_names, serial_names
from extract.entities.scanner import Scanner
from extract.entities.senses import resolve
from extract.entities.terms import build_terms

_PRIOR = {
    "actor": 0.0,
    "malware": 0.0,
    "tool": -0.7,
    "cve": -1.0,
    "technique": -2.5,
    "sector": -2.5,
    "country": -2.5,
}


class EntityFinder:
    """Build once and reuse. Names in `custom` take precedence over the built-in ones."""

    def __init__(self, custom: Sequence[Entity] = ()) -> None:
        self._scanner = Scanner(build_terms(custom).values())

    def labels(self, title: str, text: str) -> list[Label]:
        passage = Passage(title, text)
        labels = [_label(passage, known, sorted(spans)) for known, spans in self.mentions(passage).items()]
        return sorted(labels, key=lambda label: (-label.weight, label.name))

    def mentions(self, passage: Passage) -> dict[Known, list[Span]]:
        scan = self._scanner.scan(passage)
        found = resolve(passage, scan.mentions)
        taken = {offset for spans in found.values() for span in spans for offset in range(*span)}
        return found | serial_names(passage, scan.serials, taken) | new_names(passage, scan.cues, taken)


def _label(passage: Passage, known: Known, spans: list[Span]) -> Label:
    offset = passage.body_start
    body = [(start - offset, end - offset) for start, end in spans if start >= offset]
    score = _PRIOR[known.type] + math.log(len(spans)) + 2 * (spans[0][0] < offset) - 3
    weight = round(1 / (1 + math.exp(-score)), 4)
    roles = Counter(filter(None, map(passage.role, spans[:20]))) if known.type == "country" else None
    role = roles.most_common(1)[0][0] if roles else None
    return Label(known.name, known.type, weight, weight >= 0.5, len(spans), body[0] if body else None, role)
