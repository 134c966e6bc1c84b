"""The article in a web page, without the site around it.

trafilatura finds where the prose is. Its own text is not used, since it drops link lists, captions
and some tables, and those are where reports keep their indicators.
"""

import re
from collections import Counter
from copy import deepcopy
from itertools import pairwise

from lxml.html import HtmlElement

from indexer.readers.reports.markup import Block, blocks, joined

PROSE_SHARE = 0.9  # of the prose, that the article's element must hold
LOCATED_ELEMENTS = 20_000  # past this trafilatura is slow, and the page is mostly its tables anyway

_SITE_TAGS = {"nav", "aside", "footer", "dialog"}
_SITE_ROLES = {"navigation", "banner", "contentinfo", "complementary", "search", "dialog"}
_SITE_NAMES = re.compile(
    r"(?<![a-z])(?:nav(?:bar|igation)?|menu|breadcrumbs?|sidebar|footer|shar(?:e|ing)|social|related|comments?"
    r"|newsletter|subscribe|cookies?|consent|promo|ads?|advert\w*|pagination|gutter|sr-only|skip-link)(?![a-z])"
)
_MARKED = ("article", "main")
_EXHIBITS = ("table", "pre")
_HEADINGS = ("h2", "h3", "h4", "h5", "h6")
_INDICATOR = re.compile(r"\[\.\]|hxxp|\b[0-9a-fA-F]{32,64}\b")


def article_text(page: HtmlElement) -> str:
    every = list(blocks(page))
    prose = _prose(page, every)
    held: Counter[HtmlElement] = Counter()
    for block in prose:
        held[block.element] += len(block.text)
    for element in reversed(list(page.iter())[1:]):
        held[element.getparent()] += held[element]

    article = _article(page, held)
    wanted = {*article.iter(), *_appendices(page, article, every)}
    if article.tag not in _MARKED:
        wanted.update(block.element for block in prose)
    # A wrapper may be named "with-sidebar", so nothing that holds much of the prose is site furniture.
    furniture: set[HtmlElement] = set()
    for element in page.iter():
        if element.getparent() in furniture or (held[element] * 4 < held[page] and _is_furniture(element)):
            furniture.add(element)
    return joined(block for block in every if block.element in wanted and block.element not in furniture)


def _appendices(page: HtmlElement, article: HtmlElement, every: list[Block]) -> set[HtmlElement]:
    """Tables, code and indicators that a site sets apart from the article, each with its heading."""
    seen = {*article.iter(), *article.iterancestors()}
    found: set[HtmlElement] = set()
    for exhibit in page.iter(*_EXHIBITS):
        if exhibit not in seen:
            seen.update(exhibit.iter())
            found.update(() if _is_mostly_links(exhibit) else exhibit.iter())
    found.update(block.element for block in every if _INDICATOR.search(block.text))
    headings = (
        one for one, other in pairwise(every) if one.element.tag in _HEADINGS and other.element in found
    )
    return found | {heading.element for heading in headings}


def _prose(page: HtmlElement, every: list[Block]) -> list[Block]:
    from trafilatura import extract

    if page.xpath("count(//*)") > LOCATED_ELEMENTS:
        return every
    found = extract(deepcopy(page), fast=True, include_comments=False) or ""
    openings = {_opening(line) for line in found.split("\n")}
    prose = [block for block in every if len(block.text) > 30 and _opening(block.text) in openings]
    return prose or every


def _opening(text: str) -> str:
    return re.sub(r"\W+", "", text[:200].partition("\n")[0])[:30]


def _article(page: HtmlElement, held: Counter[HtmlElement]) -> HtmlElement:
    """The deepest element with nearly all the prose, or the marked-up article around it."""
    holders = [e for e in page.iter() if held[e] >= PROSE_SHARE * held[page]]
    marked = [e for e in holders if e.tag in _MARKED or e.get("role") == "main"]
    wrappers = [e for e in holders if e.tag in ("html", "body", "div", "section", "td")]
    return (marked or wrappers)[-1]


def _is_furniture(element: HtmlElement) -> bool:
    if element.tag in _SITE_TAGS or element.get("role") in _SITE_ROLES:
        return True
    if element.tag == "header":
        return next(element.iterancestors(*_MARKED), None) is None
    names = f"{element.get('class', '')} {element.get('id', '')}".lower()
    # Headings take their ID from their text, as in "related-samples".
    return (
        element.tag in ("div", "section", "ul", "form")
        and bool(_SITE_NAMES.search(names))
        and not _has_data(element)
    )


def _has_data(element: HtmlElement) -> bool:
    return "comment" not in element.get("class", "") + element.get("id", "") and any(
        not _is_mostly_links(exhibit) for exhibit in element.iter("table", "pre")
    )


def _is_mostly_links(element: HtmlElement) -> bool:
    linked = sum(len(link.text_content().strip()) for link in element.iter("a"))
    return linked * 5 > 4 * len(" ".join(element.text_content().split()))
