"""Invented reports on four themes, plus round-ups that mix them."""

import json
import random

import pytest

THEMES = {
    "Emotet": "attachment macro invoice banking spam mailbox document lure payroll thread reply signature",
    "Mirai": "router camera telnet firmware flood bandwidth recorder password scanning gateway modem",
    "WannaCry": "ransom bitcoin backup hospital worm encryption decryptor wallet outage patching payment",
    "Turla": "embassy ministry implant espionage diplomat satellite watering stealth agency envoy cable",
}
COMPANIONS = {"Emotet": "TrickBot", "Mirai": "Gafgyt", "WannaCry": "EternalBlue", "Turla": "Kazuar"}


def sentences(chance, theme, count):
    words = THEMES[theme].split()
    return " ".join(f"The {' and the '.join(chance.sample(words, 4))}." for _ in range(count))


def themed_reports(count, seed=1, first=0):
    chance = random.Random(seed)
    for number in range(first, first + count):
        theme = list(THEMES)[number % 4]
        companion = f"It then installs the {COMPANIONS[theme]} malware. " if number % 8 < 4 else ""
        yield {
            "id": f"report-{number}",
            "title": f"{theme} campaign {number}",
            "text": f"{theme} is back. {companion}{sentences(chance, theme, 20)} {theme} remains active.",
            "published": f"{2018 + number % 3}-{1 + number % 12:02}-15",
            "source": ("talos", "ESET Research", "www.welivesecurity.com")[number % 3],
        }


def round_ups(count):
    chance = random.Random(2)
    for number in range(count):
        text = " ".join(sentences(chance, theme, 5) for theme in THEMES)
        yield {"id": f"round-up-{number}", "title": f"Round-up {number}", "text": text}


@pytest.fixture(scope="session")
def invented():
    """`invented(count)` gives reports on the four themes in turn."""
    return themed_reports


@pytest.fixture(scope="session")
def add_reports(add_text):
    def add(store, reports, **options):
        records = [{"text": report} if isinstance(report, str) else report for report in reports]
        return add_text(store, "reports.jsonl", "\n".join(map(json.dumps, records)), **options)

    return add


@pytest.fixture(scope="session")
def collection(new_store, add_reports):
    """120 themed reports and 30 round-ups. Tests only read it."""
    store = new_store(topic_counts=(5,))
    assert add_reports(store, [*themed_reports(120), *round_ups(30)]).added == 150
    return store
