"""Tests run on real OpenSearch: THREATSIFT_OPENSEARCH_URL if it is set, else a node of their own."""

import os
import secrets
from dataclasses import replace

import pytest
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from core.settings import load_settings
from indexer.add import add
from indexer.readers.source import ReadOptions, Source
from store.client import open_store
from store.node.lifecycle import ensure_node, stop_node

hypothesis_settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
hypothesis_settings.load_profile("seeded")

GIVEN_URL = os.environ.get("THREATSIFT_OPENSEARCH_URL")
# The developer's own settings, such as service keys, must not reach the tests.
for name in [name for name in os.environ if name.startswith("THREATSIFT_") and name != "THREATSIFT_CACHE"]:
    del os.environ[name]


@pytest.fixture(scope="session")
def opensearch_url(tmp_path_factory):
    if GIVEN_URL:
        yield GIVEN_URL
        return
    settings = load_settings(home=tmp_path_factory.mktemp("node"))
    yield ensure_node(settings).url
    stop_node(settings)


@pytest.fixture(scope="session")
def new_store(opensearch_url, tmp_path_factory):
    """`new_store(**settings)` opens an empty collection that lasts until the tests end."""
    stores = []

    def open_new(**overrides):
        home = tmp_path_factory.mktemp("home")
        settings = load_settings(
            home=home, opensearch_url=opensearch_url, index_prefix=f"test-{secrets.token_hex(4)}"
        )
        stores.append(open_store(replace(settings, **overrides)))
        return stores[-1]

    yield open_new
    for store in stores:
        store.indices.delete_all()


@pytest.fixture
def store(new_store):
    """An empty collection for one test."""
    store = new_store()
    yield store
    store.indices.delete_all()


@pytest.fixture(scope="session")
def add_text():
    """`add_text(store, "a.csv", content, **read_options)` adds a file's content."""

    def add_file(store, name, content, analyze=True, **options):
        data = content.encode() if isinstance(content, str) else content
        return add(store, [Source.from_bytes(name, data, ReadOptions(**options))], analyze)

    return add_file
