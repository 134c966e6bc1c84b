"""Posts as rows: CSV, Excel or flat JSON with a text column, as scrapers and spreadsheets save them."""

import re
from collections.abc import Iterator
from itertools import islice

from core.errors import BadInput
from core.records.base import Problem, Skipped
from core.records.posts import Platform, Post, Profile, account_name
from indexer.readers.dates import TimeReader
from indexer.readers.formats import Item, Match, Reader
from indexer.readers.jsonfile import first_json, is_json, json_values
from indexer.readers.posts.fields import count, is_repost, parse_address, web_address, word
from indexer.readers.posts.x import unescape, x_time
from indexer.readers.source import Source
from indexer.readers.tables import column_key, find_table

# Our field, and the column keys that may hold it, best first.
COLUMNS = {
    "text": "fulltext text tweettext posttext rawcontent content tweet post toot message body summary",
    "id": "tweetid postid statusid idstr id",
    "account": "screenname username handle acct account user author",
    "published": "createdat tweetdate postdate published datetime timestamp date time",
    "url": "tweeturl posturl permalink url link",
    "language": "lang language",
    "likes": "likecount likes favoritecount",
    "replies": "replycount replies",
    "reposts": "retweetcount retweets repostcount reposts",
    "followers": "followerscount followers",
    "following": "followingcount friendscount following",
    "label": "label relevant isvalid class",
}
_POST_COLUMN = re.compile(r"(re)?tweet|toot|screenname|repost")
_EXPANDED_BEFORE = re.compile(r"(?<=\S)\(https?://t\.co/\w+\)")  # https://example.org/a(https://t.co/b)
_LONGEST_USUAL_POST = 1_000

Row = dict[str, str]


def match(source: Source) -> Match:
    if is_json(source) and set(map(column_key, first_json(source))).isdisjoint(source.cached(_names)["text"]):
        return Match.NO
    try:
        rows = [row for row in islice(_cells(source), 30) if not isinstance(row, Problem)]
    except BadInput:
        return Match.NO
    sample = [_fields(source, cells) for _, cells in rows]
    texts = [row["text"] for row in sample if row.get("text")]
    if not texts:
        return Match.NO
    if sum(len(text) > _LONGEST_USUAL_POST for text in texts) <= len(texts) // 5:
        marked = sum(_platform(row, cells) != "other" for row, (_, cells) in zip(sample, rows, strict=True))
        if 2 * marked >= len(sample) or any(_POST_COLUMN.match(key) for key in rows[0][1]):
            return Match.STRONG
        if all(re.fullmatch(r"\d{17,19}", row.get("id", "")) for row in sample):  # as X numbers its posts
            return Match.LIKELY
    return Match.LIKELY if source.options.kind == "posts" else Match.NO


def read(source: Source) -> Iterator[Item]:
    for item in labelled_posts(source):
        yield item if isinstance(item, Problem) else item[1] if item[1].text else Skipped("no text")


def labelled_posts(source: Source) -> Iterator[tuple[int, Post, str] | Problem]:
    """Each row's line, post and label. Only training reads the label."""
    times = TimeReader(
        source.options,
        lambda: (
            _fields(source, row[1]).get("published") for row in _cells(source) if isinstance(row, tuple)
        ),
    )
    for item in _cells(source):
        if isinstance(item, Problem):
            yield item
            continue
        line, cells = item
        row = _fields(source, cells)
        try:
            yield line, _post(row, _platform(row, cells), times), row.get("label", "")
        except BadInput as error:
            yield source.problem(line, error.message)


def _names(source: Source) -> dict[str, list[str]]:
    chosen = source.options.columns
    return {
        name: [column_key(chosen[name])] if name in chosen else keys.split() for name, keys in COLUMNS.items()
    }


def _cells(source: Source) -> Iterator[tuple[int, Row] | Problem]:
    """Rows by column key."""
    if is_json(source):
        for value in json_values(source):
            if isinstance(value, Problem):
                yield value
            else:
                items = value[1].items() if isinstance(value[1], dict) else ()
                yield value[0], {column_key(k): str(v) for k, v in items if isinstance(v, str | int | float)}
        return
    table = find_table(source, lambda keys: not keys.isdisjoint(source.cached(_names)["text"]))
    if table is None:
        raise BadInput('Posts need a "text" column. Use --column text=NAME to say which it is.')
    keys = table.keys
    for row in table.rows():
        yield row if isinstance(row, Problem) else (row[0], dict(zip(keys, row[1], strict=True)))


def _fields(source: Source, cells: Row) -> Row:
    row = {}
    for name, keys in source.cached(_names).items():
        for key in keys:
            if key in cells:
                row[name] = cells[key].strip()
                break
    return row


def _platform(row: Row, cells: Row) -> Platform:
    platform = parse_address(row.get("url", ""))[0]
    if platform == "other" and ("://t.co/" in row.get("text", "") or any("tweet" in key for key in cells)):
        return "x"
    return platform


def _post(row: Row, platform: Platform, times: TimeReader) -> Post:
    if "text" not in row:
        raise BadInput('The post has no "text" field.')
    _, site, handle, key = parse_address(row.get("url", ""))
    text = _EXPANDED_BEFORE.sub("", unescape(row["text"]))
    followers = count(row.get("followers"))
    # A table's own IDs may be row numbers, or rounded by a spreadsheet, so they can't tell posts apart.
    return Post(
        text,
        platform,
        key,
        account=account_name(row.get("account") or handle, platform, site),
        published=x_time(row.get("published"), times),
        url=web_address(row.get("url")) if key else None,
        language=word(row.get("language")),
        public=platform != "other",  # the rest may be a team's own chat
        repost=is_repost(text),
        likes=count(row.get("likes")),
        replies=count(row.get("replies")),
        reposts=count(row.get("reposts")),
        profile=None
        if followers is None
        else Profile(followers=followers, following=count(row.get("following"))),
    )


READER = Reader("posts", ("posts",), match, read)
