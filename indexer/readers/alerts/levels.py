"""Every product's idea of severity, on Wazuh's scale of 0 to 15."""

from core.records.alerts import HIGHEST_LEVEL
from indexer.readers.tables import column_key

_WORDS = {
    word: level
    for level, words in {
        0: "debug",
        2: "info information informational",
        4: "low notice minor",
        8: "medium med moderate warning warn",
        12: "high major error err",
        15: "critical crit veryhigh severe alert emergency emerg emer fatal",
    }.items()
    for word in words.split()
}
_PRIORITIES = {0: None, 1: 12, 2: 8, 3: 4}  # 0 is a rule that has no class
_LOWEST_PRIORITY = 2
SCALES = ("level", "priority", "severity")


def level_of(value: str, scale: str) -> int | None:
    """`level` runs to 15, `severity` to 10 as in CEF, and `priority` down from 1 as in Snort and Suricata.

    A larger level or severity is read as a percentage, as Elastic's rules write it.
    """
    try:
        number = float(value.replace(",", "."))
    except ValueError:
        return _WORDS.get(column_key(value))
    if not 0 <= number <= 255:
        return None
    if scale == "priority":
        return _PRIORITIES.get(int(number), _LOWEST_PRIORITY)
    if scale == "level" and number <= HIGHEST_LEVEL + 1:  # Wazuh's rule syntax allows 16
        return min(round(number), HIGHEST_LEVEL)
    return min(int(number * HIGHEST_LEVEL / (10 if number <= 10 else 100) + 0.5), HIGHEST_LEVEL)
