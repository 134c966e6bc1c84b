"""Alerts written for the tests, in the shapes that sensors use."""

import json

START = 1_709_287_200  # 2024-03-01T10:00:00Z
HEADER = "time,name,host\n"


def wazuh(second=0, description="sshd: authentication failed.", **fields):
    return {
        "timestamp": f"2024-03-01T10:{second // 60:02}:{second % 60:02}.000+0000",
        "rule": {
            "level": 5,
            "id": "5716",
            "description": description,
            "groups": ["syslog", "sshd"],
            "mitre": {"id": ["T1110.001"]},
        },
        "agent": {"id": "001", "name": "web-01", "ip": "10.0.0.5"},
        "id": f"{START + second}.41",
    } | fields


def eve(signature="ET SCAN Potential SSH Scan", severity=2, **fields):
    return {
        "timestamp": "2024-03-01T11:00:00.250000+0100",
        "flow_id": 7,
        "event_type": "alert",
        "src_ip": "203.0.113.9",
        "src_port": 50123,
        "dest_ip": "10.0.0.5",
        "dest_port": 22,
        "proto": "TCP",
        "alert": {"signature_id": 2001219, "signature": signature, "category": "Scan", "severity": severity},
    } | fields


def jsonl(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def rows(seconds, name="Web server 400 error code."):
    return [f"{START + second},{name},web-01\n" for second in seconds]


def table(lines):
    return HEADER + "".join(lines)
