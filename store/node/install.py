"""Installs OpenSearch and its JDK from conda-forge, once for all of a user's homes."""

import asyncio
import logging
import shutil
import sys
from pathlib import Path

from filelock import FileLock

from core.errors import Unavailable

VERSION = "3.5.0"
SANDBOX_PACKAGES = ["bubblewrap", "socat"] if sys.platform == "linux" else []

log = logging.getLogger("threatsift.node")


def installed_prefix(cache: Path) -> Path:
    prefix = cache / f"opensearch-{VERSION}"
    complete = prefix / "complete"
    cache.mkdir(parents=True, exist_ok=True)
    with FileLock(cache / "install.lock"):
        if not complete.exists():
            log.info("Installing OpenSearch %s into %s (a 360 MB download, once).", VERSION, prefix)
            shutil.rmtree(prefix, ignore_errors=True)
            try:
                asyncio.run(_install(prefix, cache / "packages"))
            except Exception as error:  # rattler's errors share no base class
                raise Unavailable(
                    f"OpenSearch could not be installed from conda-forge: {error}\n"
                    "Check the connection and the free disk space, or set THREATSIFT_OPENSEARCH_URL."
                ) from error
            (prefix / "libexec/opensearch/plugins").mkdir(exist_ok=True)
            complete.touch()
    return prefix


async def _install(prefix: Path, downloads: Path) -> None:
    from rattler import VirtualPackage, install, solve

    specs = [f"opensearch=={VERSION}", *SANDBOX_PACKAGES]
    records = await solve(["conda-forge"], specs, virtual_packages=VirtualPackage.detect())
    await install(records, prefix, cache_dir=downloads, show_progress=False)
