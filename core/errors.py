"""The errors a user can be shown. Each knows its API code and HTTP status."""

from dataclasses import dataclass


@dataclass
class ErrorDetails:
    code: str
    message: str
    position: int | None = None


class ThreatsiftError(Exception):
    code = "failed"
    status = 500

    def __init__(self, message: str, position: int | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.position = position

    def details(self) -> ErrorDetails:
        return ErrorDetails(self.code, self.message, self.position)


class BadRequest(ThreatsiftError):
    code = "bad_request"
    status = 400


class QueryError(BadRequest):
    """A mistake in a query. `position` counts characters from 0."""

    code = "bad_query"


class BadInput(BadRequest):
    """A file or a value that can't be read. `line` counts from 1."""

    code = "bad_input"

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


class TooLarge(BadInput):
    code = "too_large"
    status = 413


class Unauthorized(ThreatsiftError):
    code = "unauthorized"
    status = 401


class Forbidden(ThreatsiftError):
    code = "forbidden"
    status = 403


class NotFound(ThreatsiftError):
    code = "not_found"
    status = 404


class Conflict(ThreatsiftError):
    code = "conflict"
    status = 409


class RateLimited(ThreatsiftError):
    code = "rate_limited"
    status = 429


class RemoteError(ThreatsiftError):
    """A feed or an outside service failed or refused."""

    code = "remote_error"
    status = 502


class Unavailable(ThreatsiftError):
    """OpenSearch, or something else the product needs, is down or can't start."""

    code = "unavailable"
    status = 503


class BadSettings(ThreatsiftError):
    code = "bad_settings"
