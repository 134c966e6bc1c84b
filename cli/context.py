"""What a command works on."""

from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from store.client import Store


def connect(**overrides: Any) -> "Store":
    from core.settings import load_settings
    from store.client import open_store

    return open_store(load_settings(**overrides))


def _join_query(ctx: click.Context, _: click.Parameter, words: tuple[str, ...]) -> str:
    if mistyped := [word for word in words if word.startswith("--") and " " not in word]:
        raise click.NoSuchOption(mistyped[0], ctx=ctx)
    ctx.meta["query"] = " ".join(words)
    return ctx.meta["query"]


query_argument = click.argument("query", nargs=-1, callback=_join_query)
TAKES_QUERY = {"ignore_unknown_options": True}  # `-trickbot` is part of a query, not an option
