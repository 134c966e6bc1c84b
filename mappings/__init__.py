"""One JSON file per index."""

import json
from importlib.resources import files
from typing import Any

# Raise this, and add a migration, when a released mapping or stored value changes meaning.
FORMAT_VERSION = 1

# Splits domains, paths and defanged values into words, and keeps hashes whole.
TEXT_ANALYSIS = {
    "char_filter": {
        "defanging": {
            "type": "pattern_replace",
            "pattern": r"[\[({](?i:dot|at)[\])}]",
            "replacement": "[...]",
        }
    },
    "tokenizer": {
        "letters_digits_hashes": {
            "type": "pattern",
            "pattern": r"[0-9a-fA-F]{32,128}+|[a-zA-Z]{1,64}+(?![\p{L}\p{M}])|\p{IsHan}"
            r"|[\p{L}\p{M}&&[^\p{IsHan}]]{1,64}+|\p{N}{1,64}+",
            "group": 0,
        }
    },
    "filter": {"schemes": {"type": "stemmer_override", "rules": ["hxxp => http", "hxxps => https"]}},
    "analyzer": {
        "threat_text": {
            "char_filter": ["defanging"],
            "tokenizer": "letters_digits_hashes",
            "filter": ["lowercase", "asciifolding", "schemes"],
        }
    },
    "normalizer": {"caseless": {"type": "custom", "filter": ["lowercase"]}},
}


def definition(index: str) -> dict[str, Any]:
    """The settings and mappings of an index. `models-reports` and `models-flows` share `models.json`."""
    body: dict[str, Any] = json.loads(files(__name__).joinpath(f"{index.partition('-')[0]}.json").read_text())
    body.setdefault("settings", {}).setdefault("analysis", TEXT_ANALYSIS)
    return body
