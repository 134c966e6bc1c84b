"""Every failure as `{error: {code, message, position}}`, or as a page for a browser."""

from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from core.errors import BadRequest, ThreatsiftError, Unauthorized
from web.pages import page
from web.routing import API_PREFIX, ErrorBody, json_response


def handle_errors(app: FastAPI) -> None:
    for kind in (ThreatsiftError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _respond)


def error_response(request: Request, error: ThreatsiftError, as_page: bool) -> Response:
    if not as_page:
        response = json_response(ErrorBody(error.details()), error.status)
    elif isinstance(error, Unauthorized):
        back = f"{request.url.path}?{request.url.query}" if request.method == "GET" else "/"
        response = page(request, "common/sign_in.html", status=401, next=back.rstrip("?"))
    else:
        response = page(request, "common/error.html", status=error.status, error=error)
    if isinstance(error, Unauthorized):
        response.headers["www-authenticate"] = "Bearer"
    return response


def _respond(request: Request, error: Exception) -> Response:
    response = error_response(
        request, _as_ours(error), as_page=not request.scope["path"].startswith(API_PREFIX)
    )
    response.headers.update(getattr(error, "headers", None) or {})
    return response


def _as_ours(error: Exception) -> ThreatsiftError:
    if isinstance(error, ThreatsiftError):
        return error
    if isinstance(error, RequestValidationError):
        return BadRequest("; ".join(f"{e['loc'][-1]}: {e['msg']}" for e in error.errors()[:5]))
    if isinstance(error, HTTPException):
        ours = ThreatsiftError(error.detail)
        ours.status = error.status_code
        ours.code = "too_large" if error.status_code == 413 else HTTPStatus(error.status_code).name.lower()
        return ours
    return ThreatsiftError("Something went wrong. The server's log says what.")
