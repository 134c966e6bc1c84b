"""The `threatsift` command. Each module here lists its commands as `COMMANDS`, and imports late."""

import atexit
import gc
import importlib
import logging
import pkgutil
from typing import Any

import click

import cli
from cli.output import fail, say
from core import VERSION
from core.errors import ThreatsiftError

gc.set_threshold(100_000)  # importing and loading make millions of objects, and few cycles


class _Threatsift(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except ThreatsiftError as error:
            fail(ctx, error)
        except BrokenPipeError:
            raise  # click ends quietly when the reader of our output has gone
        except OSError as error:  # a full disk, a missing folder
            fail(
                ctx, ThreatsiftError(f"{error.filename}: {error.strerror}." if error.filename else str(error))
            )


class _Messages(logging.Handler):
    """Log lines can quote a hostile file, so they go through the same filter as results."""

    def emit(self, record: logging.LogRecord) -> None:
        say(self.format(record), err=True)


@click.group(cls=_Threatsift, context_settings={"max_content_width": 100})
@click.version_option(VERSION, prog_name="threatsift")
def main() -> None:
    """Search threat reports, triage alerts, and join both to indicators.

    Start with `threatsift demo`, or with `threatsift add FILES` and `threatsift serve`.
    """
    atexit.register(gc.freeze)  # the last collections would take longer than a search
    messages = logging.getLogger("threatsift")
    messages.setLevel(logging.INFO)
    messages.propagate = False
    messages.handlers = [_Messages()]


for _module in pkgutil.iter_modules(cli.__path__, "cli."):
    for _command in getattr(importlib.import_module(_module.name), "COMMANDS", ()):
        main.add_command(_command)
