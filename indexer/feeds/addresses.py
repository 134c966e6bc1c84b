"""Which addresses may be connected to, and how an address is shown without its secrets."""

import re
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import SplitResult, urlsplit

from core.errors import BadRequest

MASK = "***"
_PORTS = {"http": 80, "https": 443}
_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
_AZURE_HOST_AGENT = ip_address("168.63.129.16")  # in public space, but each machine's own
# Words joined by hyphens or dots are names; a long unbroken run, or a UUID, may be a key.
_KEY_LIKE = re.compile(
    r"[\da-fA-F]{8}-[\da-fA-F-]{27}|(?=[\w-]*[A-Z])(?=[\w-]*\d)[\w-]{20,}|[A-Za-z\d]{20,}|(?=[a-z]*\d)[a-z\d]{12,}"
)


def is_public(address: str) -> bool:
    """Whether an IP address is on the open internet, also when it is IPv4 wrapped in IPv6."""
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        wrapped = IPv4Address(ip.packed[-4:]) if ip in _NAT64 else ip.ipv4_mapped or ip.sixtofour
        return is_public(str(wrapped)) if wrapped else ip.is_global and ip in _GLOBAL_UNICAST
    return ip.is_global and not ip.is_multicast and ip != _AZURE_HOST_AGENT


def origin(url: str) -> tuple[str, str, int]:
    """The scheme, host and port of a web address."""
    try:
        parts = urlsplit(url)
        return parts.scheme, _host(parts), parts.port or _PORTS[parts.scheme]
    except (ValueError, KeyError):
        raise BadRequest("The address must start with http:// or https:// and name a host.") from None


def shown(url: str) -> str:
    """The address for logs and pages: no password, no query values, and no key in the path."""
    parts = urlsplit(url)
    if not parts.netloc:
        return url
    query = "&".join(
        f"{item.partition('=')[0]}={MASK}" if "=" in item.rstrip("=") else MASK
        for item in parts.query.split("&")
        if item
    )
    host = parts.netloc.rpartition("@")[2]
    return SplitResult(parts.scheme, host, _KEY_LIKE.sub(MASK, parts.path), query, "").geturl()


def _host(parts: SplitResult) -> str:
    if not parts.hostname:
        raise ValueError("no host")
    return parts.hostname


def with_path(url: str, path: str) -> str:
    """Another path on the same server, with the same password and query."""
    return urlsplit(url)._replace(path=path).geturl()
