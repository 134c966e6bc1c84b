"""The reports of the data folder, and larger collections made from them."""

import gzip
import json
import random
from pathlib import Path

CASE_STUDY = ("Emotet", "WannaCry", "Shamoon", "Mirai", "Triton", "SamSam", "Mobile Malware")


def corpus_path(data: Path) -> Path:
    return data / "reports/reports.jsonl.gz"


def read_reports(path: Path) -> list[dict]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8", newline="\n") as lines:
        return [json.loads(line) for line in lines]


def write_enlarged(data: Path, count: int, target: Path) -> Path:
    """Reports of real length and wording. Each keeps 60% of one report's lines and borrows the rest."""
    reports, chance = read_reports(corpus_path(data)), random.Random(1)
    lines = [report["text"].split("\n") for report in reports]
    with target.open("w", encoding="utf-8") as file:
        for number in range(count):
            own, donor = lines[number % len(reports)], chance.choice(lines)
            text = "\n".join(
                line if chance.random() < 0.6 else chance.choice(donor)[: 2 * len(line)] for line in own
            )
            report = reports[number % len(reports)] | {
                "id": f"enlarged-{number}",
                "text": text.strip() or "empty",
            }
            file.write(json.dumps(report) + "\n")
    return target
