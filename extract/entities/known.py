"""An entity together with how far each of its names is trusted."""

from dataclasses import dataclass, field
from enum import IntEnum

from core.records.reports import EntityType

THREAT_TYPES = frozenset({"actor", "malware", "tool"})


class Standing(IntEnum):
    NEW = -1  # on no list
    LISTED = 0  # on one of the open lists, which hold much noise
    CURATED = 1
    ATTACK = 2
    CUSTOM = 3  # given by an analyst


@dataclass(slots=True, eq=False)
class Known:
    name: str
    type: EntityType
    standing: Standing
    names: dict[str, Standing] = field(default_factory=dict)
    titles: set[str] = field(default_factory=set)  # keys of the names that galaxies list it under
