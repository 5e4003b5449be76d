"""Who may ask and who may write, and the headers that keep Wikipedia's text from running in a browser."""

import hmac
import ipaddress
import socket
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY_BYTES = 4096
_READS = ("GET", "HEAD", "OPTIONS")
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    with suppress(ValueError):
        return ipaddress.ip_address(name)
    return None


def _is_loopback(name: str) -> bool:
    address = _address(name)
    return address.is_loopback if address else name == "localhost"


def _host_name(authority: str) -> str:
    with suppress(ValueError):
        return (urlsplit(authority if "//" in authority else f"//{authority}").hostname or "").rstrip(".")
    return ""


@dataclass(frozen=True)
class Access:
    host: str = "127.0.0.1"
    allowed_hosts: Collection[str] = ()
    token: str | None = None
    # False where verdicts would be deleted along with a temporary store.
    judging: bool = True

    def can_write(self) -> Literal["yes", "token", "no"]:
        """Behind a proxy, loopback no longer means the operator alone."""
        if self.token:
            return "token"
        return "yes" if _is_loopback(self.host) and not self.allowed_hosts else "no"

    def refusal(self, method: str, headers: Headers) -> tuple[int, str] | None:
        host, origin = headers.get("host", ""), headers.get("origin")
        if not self._answers_to(_host_name(host)):
            return 400, "This server does not answer to that Host. Start it with --allow-host NAME."
        if (
            origin is not None
            and origin.partition("://")[2].lower() != host.lower()
            and not self._is_named(_host_name(origin))
        ):
            return 403, "Requests from another site's pages (Origin) are refused."
        if method in _READS:
            return None
        if self.can_write() == "no":
            return 403, "This server is read-only, because others can reach it. Start it with --token to allow judging."
        if self.token and not hmac.compare_digest(
            headers.get("authorization", "").encode("latin-1"), f"Bearer {self.token}".encode()
        ):
            return 401, "The token is missing or wrong. Send it as Authorization: Bearer TOKEN."
        length = headers.get("content-length", "0")
        if "transfer-encoding" in headers or not length.isdecimal() or len(length) > 9 or int(length) > MAX_BODY_BYTES:
            return 413, f"A request's body needs a Content-Length of at most {MAX_BODY_BYTES} bytes."
        return None

    def _is_named(self, name: str) -> bool:
        return bool(name) and name in map(_host_name, self.allowed_hosts)

    def _answers_to(self, name: str) -> bool:
        """A hostile page can point a name of its own at this machine, but cannot have an address as its origin."""
        if _is_loopback(name) or self._is_named(name):
            return True
        return not _is_loopback(self.host) and (
            _address(name) is not None or name in (self.host.lower(), socket.gethostname().lower())
        )


@dataclass(frozen=True)
class Guard:
    app: ASGIApp
    access: Access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        if scope["type"] == "http" and (refusal := self.access.refusal(scope["method"], Headers(scope=scope))):
            await JSONResponse({"detail": refusal[1]}, refusal[0])(scope, receive, send_guarded)
        else:
            await self.app(scope, receive, send_guarded)
