"""Bytes per record on disk and in a backup, and how fast backups are made and restored.

python -m benchmarks.sizing DATA_FOLDER
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.harness import print_table, run_command, scratch_store
from store.client import Store

INPUTS = {
    "Suricata EVE": ("alerts", "alerts/suricata/*.eve.json.gz"),
    "Wazuh JSON": ("alerts", "alerts/wazuh/*.alerts.json.gz"),
    "Wazuh CSV, short rows": ("alerts", "alerts/wazuh/ait_ads_russellmitchell.csv.gz"),
    "CICFlowMeter flows": ("alerts", "alerts/flows/cic2017_original_header.csv.gz"),
    "Reports": ("reports", "reports/reports.jsonl.gz"),
    "Indicator feeds": ("iocs", "intel/feeds/threatfox*"),
}


def merged_size(store: Store, index: str) -> int:
    store.request("POST", index, "_forcemerge", max_num_segments=1)
    store.refresh(index)
    store.request("POST", index, "_flush")
    return store.indices.sizes()[index]


def measure(index: str, files: list[Path]) -> tuple[object, ...]:
    with scratch_store() as store, scratch_store() as copy, tempfile.TemporaryDirectory() as folder:
        run_command(store, "add", *files)
        count, backup = store.count(index), Path(folder, "backup.gz")
        seconds = [run_command(s, verb, backup).seconds for s, verb in ((store, "backup"), (copy, "restore"))]
        sizes = {name: merged_size(copy, name) for name in copy.indices.sizes()}
        own, rest = sizes.pop(index), sum(sizes.values())
        return f"{count:,}", own // count, rest / 1e6, backup.stat().st_size // count, *seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=INPUTS, nargs="+", default=INPUTS)
    given = parser.parse_args()
    print_table(
        (
            "Input",
            "Records",
            "Bytes each",
            "Other indices, MB",
            "Bytes each, backup",
            "backup s",
            "restore s",
        ),
        *((name, *measure(INPUTS[name][0], sorted(given.data.glob(INPUTS[name][1])))) for name in given.only),
    )


if __name__ == "__main__":
    main()
