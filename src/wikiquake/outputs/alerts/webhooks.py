"""Alerts posted to a web address. Whoever knows the address can post too, so no message or log may hold it."""

import asyncio
import logging
import math
import re
from collections.abc import Callable
from contextlib import aclosing, suppress
from contextvars import ContextVar

import httpx
import msgspec

from wikiquake._support.http import retry_seconds, user_agent, web_address
from wikiquake.errors import InputError
from wikiquake.model.alerts import Alert
from wikiquake.outputs.alerts.chat import discord_body, slack_body
from wikiquake.outputs.alerts.record import json_line
from wikiquake.outputs.alerts.sink import DeliveryError, Sink, sink_id

TIMEOUT_SECONDS = 10.0
MAX_RETRY_AFTER_SECONDS = 86_400.0
_MAX_REPLY_BYTES = 4096
_BODIES: dict[str, Callable[[Alert], bytes]] = {"json": json_line, "slack": slack_body, "discord": discord_body}
_SLACK_HOSTS = ("hooks.slack.com", "hooks.slack-gov.com")
_DISCORD_DOMAINS = (".discord.com", ".discordapp.com")
# Any other refusal, such as 403 or 404, is about the destination, which someone can repair.
_PAYLOAD_REFUSED = (400, 413, 422)
_SLACK_ERROR_CODE = re.compile(rb"[a-z]+(?:_[a-z]+)+")

# httpx logs each request's address, and httpcore each reply's headers, where a redirect repeats it.
_posting = ContextVar("posting", default=False)
for _logger in ("httpx", "httpcore.http11"):
    logging.getLogger(_logger).addFilter(lambda _: not _posting.get())


class _RateLimit(msgspec.Struct):
    retry_after: float


def webhook(address: str, *, timeout: float = TIMEOUT_SECONDS) -> Sink:
    """The sink for an address. Its host decides the format, unless it starts with `slack:`, `discord:` or `json:`."""
    prefix, _, rest = address.strip().partition(":")
    forced = prefix.lower() if prefix.lower() in _BODIES else None
    url = web_address(rest if forced else address.strip())
    if url is None:
        raise InputError(
            "A webhook's address is not a web address (it is not shown, since it may be secret). "
            "Give one that starts with https:// or http://, after slack:, discord: or json: if you wish."
        )
    return _Webhook(forced or _kind(url), url, timeout)


def _kind(url: httpx.URL) -> str:
    host = url.host.rstrip(".")
    if f".{host}".endswith(_DISCORD_DOMAINS):
        return "slack" if url.path.endswith("/slack") else "discord"
    return "slack" if host in _SLACK_HOSTS else "json"


class _Webhook:
    def __init__(self, kind: str, url: httpx.URL, timeout: float) -> None:
        self.name = f"{kind} webhook at {url.host}"
        self.id = sink_id(kind, str(url))
        self._body, self._timeout = _BODIES[kind], timeout
        # Without `wait`, Discord reports success before it has saved the message.
        self._url = url.copy_set_param("wait", "true") if kind == "discord" else url
        self._tls = httpx.create_ssl_context()

    def send(self, alert: Alert) -> None:
        token = _posting.set(True)
        try:
            asyncio.run(self._post(self._body(alert), alert.key))
        except (httpx.HTTPError, httpx.InvalidURL, TimeoutError) as error:
            # Other errors can quote the server, and the server can quote the address.
            cause = error if isinstance(error, httpx.ConnectError) else type(error).__name__
            raise DeliveryError(f"The {self.name} cannot be reached ({cause}).") from None
        finally:
            _posting.reset(token)

    def close(self) -> None:
        pass

    async def _post(self, body: bytes, key: str) -> None:
        """Asynchronous, because httpx's own timeouts are for each read and write, and a server can drip bytes."""
        headers = {
            "User-Agent": user_agent(),
            "Content-Type": "application/json",
            "Accept-Encoding": "identity",
            "Idempotency-Key": key,
        }
        deadline = asyncio.get_running_loop().time() + self._timeout
        async with httpx.AsyncClient(headers=headers, verify=self._tls, timeout=None) as client:
            async with asyncio.timeout_at(deadline):
                response = await client.send(client.build_request("POST", self._url, content=body), stream=True)
            async with aclosing(response):
                if not response.is_success:
                    raise self._refusal(response, await _reply(response, deadline))

    def _refusal(self, response: httpx.Response, reply: bytes) -> DeliveryError:
        status = response.status_code
        answer = f"{status} {httpx.codes.get_reason_phrase(status)}".strip()
        if _SLACK_ERROR_CODE.fullmatch(reply) and reply.decode() not in str(self._url):
            answer += f" ({reply.decode()})"
        advice = " Redirects are not followed: give the final address." if response.is_redirect else ""
        message = f"The {self.name} answered {answer}.{advice}"
        return DeliveryError(message, _retry_after(response, reply), status in _PAYLOAD_REFUSED)


async def _reply(response: httpx.Response, deadline: float) -> bytes:
    """As much of the body as comes in time: the status is an answer already."""
    reply = b""
    with suppress(httpx.HTTPError, TimeoutError):
        async with asyncio.timeout_at(deadline):
            async for chunk in response.aiter_raw():
                reply += chunk
                if len(reply) > _MAX_REPLY_BYTES:
                    break
    return reply


def _retry_after(response: httpx.Response, reply: bytes) -> float | None:
    """Discord's body is preferred, since it has fractions of a second."""
    try:
        seconds = msgspec.json.decode(reply[:_MAX_REPLY_BYTES], type=_RateLimit).retry_after
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        seconds = retry_seconds(response.headers.get("Retry-After", ""), math.nan)
    return None if math.isnan(seconds) else min(max(seconds, 0.0), MAX_RETRY_AFTER_SECONDS)
