import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.errors import QueryError
from search.query.fields import number_bounds, time_bounds
from search.query.parser import parse
from search.query.tree import And, Not, Term, terms
from search.query.writing import clause, narrow

FIELDS = ("label", "host", "level", "published", "url")


def shape(node):
    if isinstance(node, Term):
        return f"{node.field}={node.value}" if node.field else node.value
    if isinstance(node, Not):
        return ["not", shape(node.part)]
    return ["and" if isinstance(node, And) else "or", *map(shape, node.parts)]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("", ["and"]),
        ('emotet "spear phishing" -trickbot', ["and", "emotet", "spear phishing", ["not", "trickbot"]]),
        ("(mirai OR gafgyt) AND label:iot", ["and", ["or", "mirai", "gafgyt"], "label=iot"]),
        ("a b OR c", ["or", ["and", "a", "b"], "c"]),
        ("NOT(a)", ["not", "a"]),
        ("ORACLE and NOTES", ["and", "ORACLE", "and", "NOTES"]),
        ("Label:(a OR b)", ["or", "label=a", "label=b"]),
        ("-label:“cobalt strike”", ["not", "label=cobalt strike"]),
        ("hxxp://bad[.]example/a.php", "hxxp://bad[.]example/a.php"),
        ("(bad(.)example OR x)", ["or", "bad(.)example", "x"]),
        (r"C:\Windows\Temp\a.exe", r"C:\Windows\Temp\a.exe"),
        ("Get(a, b)", ["and", "Get(a,", "b)"]),
        ("powershell -nop -w hidden", ["and", "powershell", "-nop", "-w", "hidden"]),
        ("certutil -urlcache http://a.test", ["and", "certutil", "-urlcache", "http://a.test"]),
        ('a.exe /c "echo (x host:web1', ["and", "a.exe", "/c", '"echo', "(x", "host=web1"]),
        ("powershell -emotet -trickbot", ["and", "powershell", ["not", "emotet"], ["not", "trickbot"]]),
        ("powershell -emotet label:x", ["and", "powershell", ["not", "emotet"], "label=x"]),
        ("$a = (1", ["and", "$a", "=", "(1"]),
    ],
)
def test_queries_parse(query, expected):
    assert shape(parse(query, FIELDS)) == expected


@pytest.mark.parametrize(
    ("query", "message", "position"),
    [
        ("(host:web1 AND level:9", "bracket is never closed", 0),
        ("(level:>=9", "bracket is never closed", 0),
        ("a b)", "no opening", 3),
        ('a "b c', "quotation mark", 2),
        ("a OR", "OR needs something after", 2),
        ("AND a", "AND needs something before", 0),
        ("a ()", "empty", 2),
        ("a label: b", "needs a value", 2),
        ("(" * 50 + "a" + ")" * 50, "nested", 20),
        ("a " * 300, "terms", 400),
        ("a" * 20_000, "characters", 10_000),
    ],
)
def test_a_mistake_is_pointed_at(query, message, position):
    with pytest.raises(QueryError, match=message) as caught:
        parse(query, FIELDS)
    assert caught.value.position == position


PIECES = ["(", ")", '"', "-", " ", " ", "AND", "OR", "NOT", "label:", "a", "\\", ":", "*", "é", "sh", "\n"]


@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join) | st.text(max_size=40))
def test_any_text_parses_or_gets_a_position_inside_it(query):
    try:
        assert all(0 <= term.position < len(query) for term in terms(parse(query, FIELDS), excluded=True))
    except QueryError as error:
        assert 0 <= error.position < len(query)


@given(st.text(st.characters(exclude_characters="“”„", codec="utf-8"), min_size=1, max_size=30))
def test_any_value_survives_narrowing(value):
    tree = parse(narrow("a OR b", clause("host", value)), FIELDS)
    assert shape(tree) == ["and", ["or", "a", "b"], f"host={value}"]


def test_a_period_counts_whole():
    day = 86_400_000
    assert time_bounds(Term("1970-01..1970-02", 0)) == {"gte": 0, "lte": 59 * day - 1}
    assert time_bounds(Term(">1970", 0)) == {"gt": 365 * day - 1}
    assert time_bounds(Term("1970-01-01T01:00+01:00", 0)) == {"gte": 0, "lte": 59_999}
    assert number_bounds(Term("10..", 0)) == {"gte": 10}


@pytest.mark.parametrize("value", ["soon", "2019-13", "2020..2019", "..", "now-99999999999999999y"])
def test_a_wrong_time_is_a_query_error(value):
    with pytest.raises(QueryError):
        time_bounds(Term(value, 0, field="published"))
