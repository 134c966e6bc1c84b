from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Body, Request

from core.records.base import Kind
from search.overview import record_counts
from web.routing import API_PREFIX, StoreDep, api_router, needs
from workspace.tokens import NewToken, Role, Tokens, create_token, list_tokens, revoke_token

router = api_router("service")


@dataclass
class Health:
    status: str


@router.get("/health")
@needs("nothing")
def health(store: StoreDep) -> Health:
    """200 while OpenSearch can answer for this collection, else 503. The only route that needs no token."""
    store.indices.require_shards()
    return Health("ok")


@router.get("/counts")
def counts(store: StoreDep) -> dict[Kind, int]:
    """How many records of each kind are stored."""
    return record_counts(store)


@router.get("/openapi.json")
def openapi(request: Request) -> dict[str, Any]:
    """This description of the API."""
    schema = request.app.openapi()
    schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    schema["security"] = [{"token": []}]
    schema["paths"][f"{API_PREFIX}/health"]["get"]["security"] = []
    return schema


@router.get("/tokens")
@needs("admin")
def tokens(store: StoreDep) -> Tokens:
    """The tokens, without their secrets."""
    return list_tokens(store)


@router.post("/tokens", status_code=201)
@needs("admin")
def new_token(
    store: StoreDep,
    name: Annotated[str, Body()],
    role: Annotated[Role, Body()] = "analyst",
    days: Annotated[float | None, Body()] = None,
) -> NewToken:
    """Makes a token. Its secret is shown only here."""
    return create_token(store, name, role, days)


@router.delete("/tokens/{id}")
@needs("admin")
def revoke(store: StoreDep, id: str) -> Tokens:
    """Revokes a token by ID, or all that have a name."""
    return revoke_token(store, id)
