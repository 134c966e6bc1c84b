from typing import Annotated

import msgspec
from fastapi import Body, Depends, Request

from core.errors import BadRequest
from extract.indicators.listing import Extracted, list_indicators
from indexer.intel.files import file_indicators
from indexer.readers.source import Source
from search.everything import Everything, search_everything
from search.iocs.details import IndicatorDetails, indicator_details
from search.iocs.lookup import Checked, Known, Lookup, check_text, lookup
from search.iocs.sightings import Sightings, of_record
from web.routing import Author, StoreDep, api_router, needs
from workspace.overrides import override

router = api_router("indicators")

_TEXT = {"type": "string"}
_TEXT_OR_FILE = {
    "application/json": {"schema": {"type": "object", "properties": {"text": _TEXT}}},
    "text/plain": {"schema": _TEXT},
    "multipart/form-data": {
        "schema": {"type": "object", "properties": {"file": _TEXT | {"format": "binary"}}}
    },
}


class _Text(msgspec.Struct):
    text: str


async def _text_or_file(request: Request) -> str | Source:
    content_type = request.headers.get("content-type", "")
    if content_type.startswith("multipart/form-data"):
        async with request.form() as form:
            for part in form.values():
                return (
                    part
                    if isinstance(part, str)
                    else Source.from_bytes(part.filename or "upload", await part.read())
                )
        raise BadRequest("No file was sent.")
    body = await request.body()
    if not content_type.startswith("application/json"):
        return Source.from_bytes("upload", body)
    try:
        return msgspec.json.decode(body, type=_Text).text
    except (msgspec.DecodeError, UnicodeError) as error:
        raise BadRequest(f'Send {{"text": "..."}}, or upload a file. {error}') from error


@router.post("/extract", openapi_extra={"requestBody": {"content": _TEXT_OR_FILE}})
@needs("reader")
def extract(store: StoreDep, given: Annotated[str | Source, Depends(_text_or_file)]) -> Extracted:
    """The indicators in a text or a file, and what was filtered. Nothing is stored."""
    own = store.settings.own_assets
    return list_indicators(given, own) if isinstance(given, str) else file_indicators(given, own)


@router.post("/lookup")
@needs("reader")
def look_up(store: StoreDep, values: Annotated[list[str], Body(embed=True)]) -> Lookup:
    """What is known here about each value. No outside service is asked."""
    return lookup(store, values)


@router.post("/check")
@needs("reader")
def check(store: StoreDep, text: Annotated[str, Body(embed=True)]) -> Checked:
    """Extracts a text's indicators and looks them all up."""
    return check_text(store, text)


@router.get("/iocs/{id}")
def indicator(store: StoreDep, id: str) -> IndicatorDetails:
    """One indicator, with its claims, reports and sightings."""
    return indicator_details(store, id)


@router.get("/iocs/{id}/sightings")
@router.get("/reports/{id}/sightings")
@router.get("/posts/{id}/sightings")
def sightings(store: StoreDep, id: str, since: str | None = None) -> Sightings:
    """Which of its indicators the alerts hold, and which dates of alerts were searched."""
    return of_record(store, id, since)


@router.post("/iocs/{id}/override")
def mark(
    store: StoreDep,
    author: Author,
    id: str,
    benign: Annotated[bool | None, Body()] = None,
    note: Annotated[str, Body()] = "",
) -> Known:
    """Marks it benign or hostile, whatever the filters and sources say. Null takes the mark off."""
    return override(store, id, benign, author, note)


@router.get("/everything")
def everything(store: StoreDep, q: str = "", size: int = 5) -> Everything:
    """The count and the first hits of each kind of record."""
    return search_everything(store, q, size)
