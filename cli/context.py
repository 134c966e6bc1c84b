"""What a command works on."""

from typing import TYPE_CHECKING, Any

import click

from cli.recording import record_changes

if TYPE_CHECKING:
    from store.client import Store


def connect(older_format: bool = False, **overrides: Any) -> "Store":
    from core.settings import load_settings
    from store.client import open_store

    store = open_store(load_settings(**overrides), older_format)
    record_changes(click.get_current_context(), store)
    return store


def _join_query(ctx: click.Context, _: click.Parameter, words: tuple[str, ...]) -> str:
    if mistyped := [word for word in words if word.startswith("--") and " " not in word]:
        raise click.NoSuchOption(mistyped[0], ctx=ctx)
    ctx.meta["query"] = " ".join(words)
    return ctx.meta["query"]


query_argument = click.argument("query", nargs=-1, callback=_join_query)
TAKES_QUERY = {"ignore_unknown_options": True}  # `-trickbot` is part of a query, not an option
