"""The application. Each area is a folder whose modules have a `router`, `TASKS`, or both."""

import importlib
import pkgutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from types import ModuleType

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

import web
from core import VERSION
from store.client import Store
from web.errors import handle_errors
from web.metrics import Measuring, Metrics
from web.protection import Protection
from web.schedule import scheduled
from web.throttle import Throttle


def create_app(store: Store, demo: bool = False) -> FastAPI:
    """With `demo`, anyone may read and nobody may upload."""
    modules = _area_modules()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with scheduled(store, [task for module in modules for task in getattr(module, "TASKS", ())]):
            yield

    app = FastAPI(title="threatsift", version=VERSION, openapi_url=None, lifespan=lifespan)
    app.state.store = store
    app.state.demo = demo
    app.state.throttle = Throttle(store.settings.requests_per_minute)
    app.state.metrics = Metrics()
    app.add_middleware(Protection, settings=store.settings)
    app.add_middleware(Measuring, metrics=app.state.metrics)
    handle_errors(app)
    for module in modules:
        if hasattr(module, "router"):
            app.include_router(module.router)
    app.mount("/static/swagger", StaticFiles(packages=[("swagger_ui", "static")]))
    app.mount("/static", StaticFiles(packages=[("web", "static")]))
    return app


def _area_modules() -> list[ModuleType]:
    names = [module.name for module in pkgutil.walk_packages(web.__path__, "web.")]
    return [importlib.import_module(name) for name in names if name.count(".") == 2]
