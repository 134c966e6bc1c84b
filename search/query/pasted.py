"""Tells a pasted command line from a query, where `-enc` would mean "without enc"."""

import re

_SHELL_PROGRAMS = (
    "powershell|pwsh|cmd|bash|sh|zsh|sudo|curl|wget|nc|ncat|netcat|nmap|python[23]?|perl|php|java|ssh|scp|rm|ls|ps"
    "|chmod|chattr|tar|base64|crontab|iptables|openssl|certutil|bitsadmin|rundll32|regsvr32|mshta|msiexec|wmic"
    "|schtasks|vssadmin|netsh|netstat|psexec|procdump|adfind|ping|nslookup|whoami|uname|echo|iex"
)
_PROGRAM_FILE = r"""(?:"[^"]*|\S*)\.(?:exe|ps1|bat|cmd|sh|py)"?|\.?/\S+"""
# A short or doubled flag, one with an argument, or a PowerShell switch; `powershell -emotet` has none.
_PLAIN_FLAG = (
    r"""\s(?:--\w|-[a-zA-Z]{1,3}(?!\S)|/\w|-No[A-Z]|-\w+\s+(?![-(]|\w+:[^/\\]|(?:AND|OR|NOT)\s)\S)"""
)
_COMMAND = re.compile(rf"\s*(?i:{_SHELL_PROGRAMS}|{_PROGRAM_FILE})(?=\s)(?=.*?{_PLAIN_FLAG})", re.DOTALL)
_CODE = re.compile(r"""[\\$;|=&{}<>`%]|://|\w\(|\[\.\]""")


def is_command_line(text: str) -> bool:
    return bool(_COMMAND.match(text))


def looks_like_code(text: str) -> bool:
    """Whether a stray bracket or quote in `text` was more likely pasted than mistyped."""
    without_ranges = re.sub(r":[<>]=?", ":", text)
    return bool(_CODE.search(without_ranges))
