import re
from types import SimpleNamespace

import pytest
from fastapi.routing import iter_route_contexts
from starlette.routing import Mount

from benchmarks import made_up


@pytest.fixture(scope="session")
def filled(new_store):
    """A collection with some of everything, all of it hostile, and the `ids` of its records. Read only."""
    store = new_store()
    return SimpleNamespace(store=store, ids=made_up.fill(store))


@pytest.fixture(scope="session")
def routes_of():
    """`routes_of(app, ids)` gives each route's method, pattern, an address that it answers, and itself."""

    def walk(app, ids=None):
        for context in iter_route_contexts(app.routes):
            if not isinstance(context.original_route, Mount):
                area = context.path.removeprefix("/api/v1").split("/")[1]
                address = re.sub(r"\{.*?\}", (ids or {}).get(area, "x"), context.path)
                for method in context.methods:
                    yield method, context.path, address, context.original_route

    return walk
