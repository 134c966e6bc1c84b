"""TweetFeed's CSV and JSON: one row for each value in a post, without the post's text."""

import re
from collections.abc import Iterator

from core.errors import BadInput
from core.records.base import Problem
from core.records.posts import Post, account_name
from indexer.readers.dates import TimeReader
from indexer.readers.formats import Item, Match, Reader
from indexer.readers.jsonfile import first_json, is_json, json_values
from indexer.readers.posts.fields import parse_address
from indexer.readers.source import Source
from indexer.readers.tables import Table, opening_rows

COLUMNS = ["date", "user", "type", "value", "tags", "tweet"]
_TYPES = {"url", "domain", "ip", "md5", "sha256"}


def match(source: Source) -> Match:
    return Match.CERTAIN if first_json(source).keys() >= set(COLUMNS) or _table(source) else Match.NO


def _table(source: Source) -> Table | None:
    """The file has no header, so it starts at the first row that has the feed's shape."""
    for line, separator, cells in opening_rows(source):
        shaped = len(cells) >= 6 and not any(cells[6:]) and cells[2].lower() in _TYPES
        if shaped and parse_address(cells[5])[0] == "x":
            return Table(source, COLUMNS, line - 1, separator)
    return None


def _rows(source: Source) -> Iterator[tuple[int, dict[str, str]] | Problem]:
    if not is_json(source):
        table = _table(source)
        if table is None:
            raise BadInput(f"TweetFeed's rows hold {', '.join(COLUMNS)}, and none here does.")
        yield from table.records()
        return
    for value in json_values(source):
        if isinstance(value, Problem):
            yield value
        elif isinstance(value[1], dict):
            yield value[0], {name: str(value[1].get(name) or "") for name in COLUMNS}
        else:
            yield source.problem(value[0], "A TweetFeed row is a JSON object.")


def read(source: Source) -> Iterator[Item]:
    times = TimeReader(source.options, lambda: (r[1]["date"] for r in _rows(source) if isinstance(r, tuple)))
    # Rows of posts made in the same second are interleaved, so a post is whole only at the end.
    posts: dict[str, tuple[Post, list[str]]] = {}
    for item in _rows(source):
        if isinstance(item, Problem):
            yield item
            continue
        line, row = item
        try:
            key = _key(row)
            if key not in posts:
                posts[key] = _post(key, row, times), []
            posts[key][1].append(row["value"])
        except BadInput as error:
            yield source.problem(line, error.message)
    for post, values in posts.values():
        post.text = "\n".join(dict.fromkeys(values))
        yield post


def _key(row: dict[str, str]) -> str:
    key = parse_address(row["tweet"])[3]
    if key is None:
        raise BadInput(f'"{row["tweet"][:80]}" is not the address of a post.')
    if not row["value"]:
        raise BadInput("The row has no value.")
    return key


def _post(key: str, row: dict[str, str], times: TimeReader) -> Post:
    return Post(
        "",
        "x",
        key,
        account=account_name(row["user"], "x"),
        published=times.time(row["date"]),
        url=row["tweet"],
        tags=re.findall(r"#(\w+)", row["tags"]),
        public=True,
        listed=True,
    )


READER = Reader("tweetfeed", ("posts",), match, read)
