"""Writes queries for links, so that any value stays a value."""

import re


def phrase(value: object) -> str:
    return '"' + re.sub('["“”„]', '""', str(value)) + '"'


def clause(field: str, value: object) -> str:
    """`field:value`, quoted unless the value is plain."""
    text = str(value)
    is_plain = re.fullmatch(r"\w[\w.:/-]*", text) and ".." not in text
    return f"{field}:{text if is_plain else phrase(text)}"


def narrow(query: str, addition: str) -> str:
    """`query`, and also `addition`."""
    query = query.strip()
    outside_quotes = re.sub(r'"[^"]*"', "", query)
    while (outside_brackets := re.sub(r"\([^()]*\)", " ", outside_quotes)) != outside_quotes:
        outside_quotes = outside_brackets
    if re.search(r"(?<!\S)OR(?!\S)", outside_quotes):
        query = f"({query})"
    return f"{query} {addition}".strip()
