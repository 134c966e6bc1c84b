"""The known entities: names and aliases from the MISP galaxies, with each thing under one name."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cache

import msgspec

from core.records.reports import Entity, EntityType
from extract.entities.names import name_key
from extract.entities.words import generic_keys, is_ordinary, package_folder, vocabulary


class Standing(IntEnum):
    """How far a source's word on a name is trusted."""

    LISTED = 0
    CURATED = 1
    ATTACK = 2
    CUSTOM = 3


@dataclass(slots=True, eq=False)
class Known:
    """An entity with the standing of each of its names."""

    name: str
    type: EntityType
    standing: Standing
    names: dict[str, Standing] = field(default_factory=dict)


# Best first, since the first galaxy to list a thing gives it its name.
_ACTOR_GALAXIES = {
    "mitre-intrusion-set": Standing.ATTACK,
    "threat-actor": Standing.CURATED,
    "microsoft-activity-group": Standing.LISTED,
}
_SOFTWARE_GALAXIES = {
    "mitre-tool": Standing.ATTACK,
    "mitre-malware": Standing.ATTACK,
    "malpedia": Standing.CURATED,
    "exploit-kit": Standing.CURATED,
    **dict.fromkeys(
        ["tool", "banker", "botnet", "backdoor", "stealer", "cryptominers", "rat", "ransomware", "android"],
        Standing.LISTED,
    ),
}
_QUALIFIER = re.compile(r" - [GST]\d{4}(\.\d{3})?$|\s*\(.*\)$")  # "Emotet - S0367", "Anchor (Windows)"
_KIND_SUFFIX = re.compile(
    r"[ _-](ransomware|rat|stealer|botnet|backdoor|trojan|group|team|gang|apt|ek|exploit kit)$", re.IGNORECASE
)


class _Meta(msgspec.Struct):
    synonyms: list[str] = []
    kill_chain: list[str] = []


class _Entry(msgspec.Struct):
    value: str
    description: str = ""
    revoked: bool = False
    meta: _Meta = msgspec.field(default_factory=_Meta)


class _Galaxy(msgspec.Struct):
    values: list[_Entry]


def known_entities() -> list[Entity]:
    """Every known thing once. An alias that several things share is listed under each of them."""
    return [
        Entity(known.name, known.type, [name for name in known.names if name != known.name])
        for known in catalog()
    ]


@cache
def catalog() -> list[Known]:
    software = _merged(_SOFTWARE_GALAXIES, "malware")
    return [
        *_merged(_ACTOR_GALAXIES, "actor"),
        *_with_tools(software),
        *_techniques(),
        *_sectors(),
        *_countries(),
    ]


def stem(name: str) -> str:
    """A name without the word for its kind: "Lazarus" for "Lazarus Group"."""
    return _KIND_SUFFIX.sub("", name)


def _entries(galaxy: str) -> list[_Entry]:
    path = package_folder("pymispgalaxies") / "data" / "misp-galaxy" / "clusters" / f"{galaxy}.json"
    entries = msgspec.json.decode(path.read_bytes(), type=_Galaxy).values
    return sorted(entries, key=lambda entry: (entry.revoked, entry.value))


def _plain(name: str) -> str:
    return _QUALIFIER.sub("", name.strip())


def _merged(galaxies: dict[str, Standing], entity_type: EntityType) -> list[Known]:
    """Entries join when one's own name is a name of the other. Sharing an alias is not enough."""
    by_name: dict[str, Known] = {}
    by_alias: defaultdict[str, dict[Known, None]] = defaultdict(dict)
    for galaxy, standing in galaxies.items():
        added: set[Known] = set()  # what one galaxy lists apart stays apart
        for entry in _entries(galaxy):
            name = re.sub(r"(?i) ransomware$", "", _plain(entry.value))
            key = name_key(name)
            if not key or key in generic_keys() or name.startswith("Unidentified"):
                continue
            aliases = [alias for alias in map(_plain, entry.meta.synonyms) if name_key(alias)]
            known = by_name.get(key) or _same_thing(
                name, aliases, by_name, by_alias, set() if entry.revoked else added
            )
            if known is None:
                known = by_name[key] = Known(
                    name, "tool" if galaxy == "mitre-tool" else entity_type, standing
                )
            added.add(known)
            for spelling in (name, *aliases):
                known.names.setdefault(spelling, standing)
                by_alias[name_key(spelling)][known] = None
    for known in by_name.values():
        _settle_names(known, by_name, by_alias)
    return list(by_name.values())


def _same_thing(
    name: str,
    aliases: list[str],
    by_name: dict[str, Known],
    by_alias: dict[str, dict[Known, None]],
    apart: set[Known],
) -> Known | None:
    owners = list(by_alias.get(name_key(name), ())) if not is_ordinary(name) else []
    if len(owners) != 1:
        keys = [name_key(other) for other in (stem(name), *aliases) if not is_ordinary(other)]
        owners = list(dict.fromkeys(by_name[key] for key in keys if key in by_name))
    return owners[0] if len(owners) == 1 and owners[0] not in apart else None


def _settle_names(known: Known, by_name: dict[str, Known], by_alias: dict[str, dict[Known, None]]) -> None:
    """Add the short forms that nothing else claims; drop aliases that are a better-known thing's own name."""
    for name, standing in list(known.names.items()):
        owner = by_name.get(name_key(name), known)
        if owner is not known and owner.standing >= standing:
            del known.names[name]
        elif (short := stem(name)) != name and name_key(short) not in by_alias:
            known.names.setdefault(short, standing)


def _with_tools(software: list[Known]) -> list[Known]:
    tools = {name_key(name): name for name in vocabulary()["tools"]}
    for known in software:
        if name := tools.pop(name_key(known.name), None):
            known.name, known.type = name, "tool"
            known.names[name] = known.standing
    return [*software, *(_known(name, "tool", []) for name in tools.values())]


def _known(name: str, entity_type: EntityType, aliases: list[str]) -> Known:
    return Known(name, entity_type, Standing.CURATED, dict.fromkeys([name, *aliases], Standing.CURATED))


def _techniques() -> Iterator[Known]:
    wordings: dict[str, list[str]] = vocabulary()["techniques"]
    renamed = {name_key(other): name for name, others in wordings.items() for other in others}
    techniques: dict[str, Known] = {}
    for entry in _entries("mitre-attack-pattern"):
        if not any(stage.startswith("pre-attack") for stage in entry.meta.kill_chain):  # a retired matrix
            name, _, attack_id = entry.value.rpartition(" - ")
            name = renamed.get(name_key(name), name)
            known = techniques.setdefault(name_key(name), _known(name, "technique", wordings.get(name, [])))
            known.names[attack_id] = Standing.ATTACK
    yield from techniques.values()


def _sectors() -> Iterator[Known]:
    for name, wordings in vocabulary()["sectors"].items():
        yield _known(name, "sector", wordings.get("plain", []))


def _countries() -> Iterator[Known]:
    aliases: dict[str, list[str]] = vocabulary()["countries"]["aliases"]
    renamed = {other: name for name, others in aliases.items() for other in others}
    for entry in _entries("country"):
        name = entry.description.strip()
        name = renamed.get(name, name)
        yield _known(name, "country", aliases.get(name, []))
