"""Who is asking, and whether they may."""

from urllib.parse import urlsplit

from fastapi import Request

from core.errors import Forbidden, Unauthorized
from workspace.tokens import Identity, Role, identify_session, identify_token

SAFE_METHODS = ("GET", "HEAD")
VISITOR = Identity("visitor", "reader")
HOW_TO_GET_A_TOKEN = (
    'Run `threatsift token create NAME`, and send the token as "Authorization: Bearer TOKEN".'
)


def session_cookie_name(request: Request) -> str:
    # Browsers share cookies between ports, so two collections on one host need two names.
    return f"session-{request.app.state.store.settings.index_prefix}"


def authorize(request: Request, role: Role) -> Identity:
    identity = _identify(request)
    if identity is None or (identity is VISITOR and role != "reader"):
        raise Unauthorized(f"This needs a valid token. {HOW_TO_GET_A_TOKEN}")
    if not identity.may(role):
        raise Forbidden(f"This needs the {role} role; {identity.name} has the {identity.role} role.")
    return identity


def refuse_cross_site(request: Request) -> None:
    """A browser says where a request comes from; a script sends neither header, and has no ambient cookie."""
    if request.method in SAFE_METHODS:
        return
    site, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin")
    if site:
        is_ours = site in ("same-origin", "none")
    else:
        is_ours = origin is None or urlsplit(origin).netloc == request.headers.get("host")
    if not is_ours:
        raise Forbidden("Changes can't be made from another site's page.")


def _identify(request: Request) -> Identity | None:
    store = request.app.state.store
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return identify_token(store, secret.strip())
    cookie = request.cookies.get(session_cookie_name(request))
    if cookie and (identity := identify_session(store, cookie)):
        return identity
    return VISITOR if request.app.state.demo else None
