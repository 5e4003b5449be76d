"""One connection to the stream, and why it ended."""

import re
import socket
import ssl
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz

import httpx

from wikiquake._support.background import Background
from wikiquake._support.http import opened, retry_seconds, web_address
from wikiquake.errors import InputError
from wikiquake.sources.stream.clock import Present
from wikiquake.sources.stream.sse import Frame, FrameSplitter

WIKIMEDIA_URL = "https://stream.wikimedia.org/v2/stream"
MAX_RETRY_AFTER_SECONDS = 3600.0
_CONNECT_SECONDS = 20.0
# Of at most 64 KB each, unless a frame is larger.
_QUEUED_CHUNKS = 64
_ADVICE = {
    401: " Check the credentials in its address.",
    403: " Give --contact with your email address or URL; if you did, this machine may be blocked.",
    400: " Check its address.",
    404: " Check its address.",
    429: " Wikimedia admits about two connections from one IP address.",
}


class Address:
    """Only `shown` and what `redact` returns are fit to be shown."""

    def __init__(self, url: str, streams: Sequence[str]) -> None:
        if (parsed := web_address(url)) is None:
            raise InputError(f"the stream's address is not a web address. Give one such as {WIKIMEDIA_URL}.")
        path = parsed.raw_path.partition(b"?")[0].decode().removesuffix("/")
        self.url = parsed.copy_with(path=f"{path}/{','.join(streams)}") if path.endswith("/stream") else parsed
        # A token may be anywhere after the host.
        self.shown = f"{parsed.scheme}://{parsed.netloc.decode()}"

    def since(self, milliseconds: int | None) -> httpx.URL:
        """The rest of the query stays as it was written."""
        if milliseconds is None:
            return self.url
        kept = [part for part in self.url.query.split(b"&") if part and not part.startswith(b"since=")]
        return self.url.copy_with(query=b"&".join([*kept, b"since=%d" % milliseconds]))

    def redact(self, message: str) -> str:
        """Someone else's message as one short printable line, without any part of the address that it quotes."""
        url = self.url
        parts = {url.username, url.password, url.path, *re.split("[&=]", url.query.decode())}
        parts.update(value for _, value in url.params.multi_items())
        for part in sorted((part for part in parts if len(part) > 3), key=len, reverse=True):
            message = message.replace(part, "...")
        return "".join(character if character.isprintable() else " " for character in message[:200])


@dataclass(frozen=True)
class Chunk:
    frames: list[Frame]
    mid_frame: bool
    # In a connection's first chunk.
    present: Present | None = None


@dataclass(frozen=True)
class Ended:
    """With no `trouble` the connection was cut, which Wikimedia does every 15 minutes."""

    trouble: str | None = None
    retry_after: float = 0.0
    stalled: bool = False
    forbidden: bool = False


class Connection(Background[Chunk | Ended]):
    """Gives an empty chunk once it is open, and `Ended` last."""

    def __init__(
        self, address: Address, since: int | None, headers: Mapping[str, str], stall_seconds: float, tls: ssl.SSLContext
    ) -> None:
        self._address, self._stall_seconds, self._tls = address, stall_seconds, tls
        self._socket: socket.socket | None = None
        super().__init__(lambda: self._read(address.since(since), headers), _QUEUED_CHUNKS)

    def close(self) -> None:
        super().close()
        if self._socket is not None:
            # Wakes the thread from its read.
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)

    def _read(self, url: httpx.URL, headers: Mapping[str, str]) -> Iterator[Chunk | Ended]:
        name, ended = self._address.shown, Ended()
        timeout = httpx.Timeout(_CONNECT_SECONDS, read=self._stall_seconds)
        try:
            with (
                httpx.Client(headers=headers, timeout=timeout, verify=self._tls) as client,
                opened(client, client.build_request("GET", url, headers={"Accept-Encoding": "identity"})) as response,
            ):
                if response.status_code != httpx.codes.OK:
                    ended = _refusal(name, response)
                elif response.headers.get("Content-Encoding", "identity").lower() != "identity":
                    ended = Ended(f"{name} compresses the stream although asked not to. Turn that off in its proxy.")
                else:
                    self._socket = response.extensions["network_stream"].get_extra_info("socket")
                    yield Chunk([], mid_frame=False, present=_present(response))
                    splitter = FrameSplitter()
                    for received in response.iter_bytes():
                        yield Chunk(splitter.feed(received), splitter.mid_frame)
        except httpx.ReadTimeout:
            ended = Ended(f"{name} has stalled: it sent nothing for {self._stall_seconds:g} seconds.", stalled=True)
        except (httpx.ReadError, httpx.RemoteProtocolError):
            pass
        except (httpx.HTTPError, httpx.InvalidURL, OSError, UnicodeError) as error:
            cause = self._address.redact(str(error))
            ended = Ended(f"{name} cannot be reached ({cause}). Check the network and the address.")
        yield ended


def _present(response: httpx.Response) -> Present:
    """This machine's clock stands in for a server that does not tell its own."""
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(response.headers.get("Date", "")):
            return Present(mktime_tz(date))
    return Present()


def _refusal(name: str, response: httpx.Response) -> Ended:
    status = response.status_code
    wait = min(retry_seconds(response.headers.get("Retry-After", ""), 0.0), MAX_RETRY_AFTER_SECONDS)
    return Ended(
        f"{name} answered {status} {httpx.codes.get_reason_phrase(status)}.{_ADVICE.get(status, '')}",
        wait,
        forbidden=status == httpx.codes.FORBIDDEN,
    )
