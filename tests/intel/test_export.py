import json
from datetime import UTC, datetime, timedelta

import pytest
from pymisp import MISPEvent
from stix2validator import ValidationOptions, validate_string

from core.errors import BadRequest
from core.records.reports import Report
from indexer.intel.claims import replace_claims, report_claims
from indexer.readers import formats
from indexer.readers.source import ReadOptions, Source
from search.export import ExportRequest, export

NOW = datetime.now(UTC)
RED = '"object_marking_refs":["marking-definition--5e57c739-391a-4eb3-b6be-7d15ca92d5ed"]'
LONG_AGO = NOW - timedelta(days=91)


@pytest.fixture(scope="module")
def listed(new_store, put, claim, alert):
    store = new_store()
    public = {"public": True, "reference": "https://list.example/a b", "labels": ["=cmd()", "tlp:clear"]}
    put(
        store,
        claim("91.214.63.1", last_seen=NOW, **public),
        claim("91.214.63.2", last_seen=LONG_AGO, **public),
        claim("91.214.63.3", revoked=True, **public),
        claim("91.214.63.4", derived=True, **public),
        claim("91.214.63.5", expires=LONG_AGO, **public),
        claim("91.214.63.6", tlp="red"),
        claim("91.214.63.7", compromised=True, **public),
        claim("104.16.1.1", **public),
        claim("8.8.8.8", **public),
        claim("tarnwıck.com", last_seen=LONG_AGO),
        *map(claim, ["http://tarnwick.com/it's\\a", "91.214.0.0/21", "2a0b:7e40::1", "a@tarnwick.com"]),
        *map(claim, ["CVE-2021-44228", "a1" * 16, "a1" * 20, "a1" * 32, "a1" * 64]),
    )
    put(store, alert(dst_ip="91.214.63.1"))
    return store


def exported(store, query, format, kind="iocs", tlp=None):
    result = export(store, ExportRequest(query, kind, format, tlp))
    return b"".join(result.chunks).decode(), result.notes


def test_a_blocklist_holds_only_what_is_safe_and_accounts_for_the_rest(listed):
    text, notes = exported(listed, "type:ipv4", "txt")
    assert text.startswith("# TLP:RED\n")
    assert sorted(line for line in text.splitlines() if line[0] != "#") == ["91.214.63.1", "91.214.63.6"]
    assert "8.8.8" not in text
    for reason in "stale", "revoked", "host of a URL", "expired", "compromised", "CDN", "resolver":
        assert reason in text
        assert any(reason in note and "[.]" in note for note in notes)


def test_a_well_visited_site_is_blocked_only_if_a_source_defanged_it(store):
    text = "The trojan targets:\nwww.kbstar.com\nIts C2 servers:\ntarnwick.com\nonixcellent[.]com"
    replace_claims(store, {"r-1": report_claims(Report(text), "r-1")[1]})
    listed, notes = exported(store, "", "txt")
    assert {line for line in listed.splitlines() if line[0] != "#"} == {"tarnwick.com", "onixcellent.com"}
    assert "well-visited" in notes[0]


def test_a_blocklist_holds_one_type_as_dns_spells_it(listed):
    with pytest.raises(BadRequest, match="type:domain"):
        exported(listed, "", "txt")
    assert exported(listed, "type:domain", "txt")[0] == "# TLP:AMBER+STRICT\nxn--tarnwck-vfb.com\n"


@pytest.mark.parametrize("format", ["jsonl", "csv", "stix", "misp", "txt"])
def test_tlp_travels_and_a_ceiling_holds(listed, format):
    whole, _ = exported(listed, "91.214.63.6", format)
    assert "91.214.63.6" in whole
    assert (
        RED if format == "stix" else '"red"' if format in ("jsonl", "csv") else "tlp:red"
    ) in whole.lower()
    limited, notes = exported(listed, "type:ipv4", format, tlp="amber")
    assert "91.214.63.1" in limited
    assert "91.214.63.6" not in limited
    assert notes[0].startswith("Left out 1: private")


def test_alerts_are_private(listed):
    assert json.loads(exported(listed, "", "jsonl", "alerts")[0])["tlp"] == "amber+strict"
    assert exported(listed, "", "jsonl", "alerts", "amber")[0] == ""
    assert exported(listed, "seen:yes", "jsonl", tlp="green")[0] == ""
    assert exported(listed, "", "txt", "alerts")[0] == "# TLP:AMBER+STRICT\n91.214.63.1\n"


@pytest.mark.parametrize(("query", "count"), [("", 18), ("nothing", 0)])
def test_the_validator_accepts_the_stix(listed, query, count):
    text, _ = exported(listed, query, "stix")
    result = validate_string(text, ValidationOptions(version="2.1"))
    assert result.is_valid, [str(error) for error in result.errors]
    assert sum(one["type"] != "marking-definition" for one in json.loads(text)["objects"]) == count


def test_pymisp_loads_the_event(listed):
    event = MISPEvent(strict_validation=True)
    event.load(exported(listed, "", "misp")[0])
    flagged = {attribute.value: attribute.to_ids for attribute in event.attributes}
    assert len(flagged) == 19
    assert (flagged["91.214.63.1"], flagged["91.214.63.2"], flagged["8.8.8.8"]) == (True, False, False)
    assert [tag.name for tag in event.tags] == ["tlp:red"]


@pytest.mark.parametrize("format", ["csv", "jsonl", "stix", "misp"])
def test_reading_an_export_back_blocks_nothing_new(listed, format):
    text, _ = exported(listed, "91.214.63.1 OR 91.214.63.4 OR 91.214.63.7", format)
    claims = formats.read(Source.from_bytes("export", text.encode(), ReadOptions(kind="iocs")))
    assert [claim.value for claim in claims if claim.accuses and not claim.compromised] == ["91.214.63.1"]
