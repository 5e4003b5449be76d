"""Requests to a dump server, repeated while it is busy or the connection is poor."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from typing import TypeVar

import httpx

from wikiquake._support.backoff import backoff_seconds
from wikiquake._support.http import (
    ContactNeededError,
    body_chunks,
    checked_contact,
    opened,
    retry_seconds,
    user_agent,
    web_address,
)
from wikiquake.errors import InputError

# Wikimedia's limit for one IP address.
CONNECTIONS = 3
STALL_SECONDS = 60.0
# Doubling waits that add up to 8 minutes, which outlasts a restart of the server or the router.
MAX_ATTEMPTS, FIRST_WAIT_SECONDS = 9, 2.0
MAX_WAIT_SECONDS = 3600.0
MAX_PAGE_BYTES = 32 << 20
_BUSY_STATUSES = (408, 429, 500, 502, 503, 504)
_Result = TypeVar("_Result")


class DownloadError(OSError):
    """The server could not be reached, or did not deliver."""


class GaveUpError(DownloadError):
    """Every attempt failed, each in a way that may pass."""


class RetryableError(Exception):
    """A failure worth another attempt. It reads well after "the server"."""


class StoppedError(Exception):
    """The run was interrupted, or failed on another connection."""


class Server:
    """Paths are relative to `url`. Any thread may ask."""

    def __init__(self, url: str, contact: str | None) -> None:
        address = web_address(url)
        if address is None or address.query:
            raise InputError("--dumps-url is not a folder's web address. Give one like https://mirror.example/dumps.")
        self.url = str(address.copy_with(userinfo=b"", fragment=None)).rstrip("/")
        """The address without any password, fit to be shown."""
        self._stopped = threading.Event()
        self._has_answered = False
        self._due = 0.0
        self._contact = checked_contact(contact)
        # Ranges and checksums are those of the stored bytes, so nothing may be compressed on the way.
        headers = {"User-Agent": user_agent(self._contact), "Accept-Encoding": "identity"}
        self._client = httpx.Client(base_url=address, headers=headers, timeout=STALL_SECONDS)

    def page(self, path: str) -> bytes:
        """Empty if there is no such page."""

        def read() -> bytes:
            body = bytearray()
            with self.request("GET", path, also=HTTPStatus.NOT_FOUND) as response:
                for chunk in body_chunks(response):
                    body += chunk
                    if len(body) > MAX_PAGE_BYTES:
                        raise DownloadError(f"{self.url}/{path} is too long for a list of files. Check --dumps-url.")
                return bytes(body) if response.is_success else b""

        return self.persist(path, read)

    def size(self, path: str) -> int:
        def ask() -> int:
            with self.request("HEAD", path) as response:
                return int(response.headers.get("Content-Length", 0))

        return self.persist(path, ask)

    @contextmanager
    def request(self, method: str, path: str, offset: int = 0, also: int | None = None) -> Iterator[httpx.Response]:
        """One attempt, which gives a successful response or one with the status `also`."""
        try:
            request = self._client.build_request(method, path, headers={"Range": f"bytes={offset}-"} if offset else {})
            with opened(self._client, request) as response:
                self.check_running()
                self._has_answered = True
                answer = f"answered {response.status_code} {httpx.codes.get_reason_phrase(response.status_code)}"
                if response.status_code in _BUSY_STATUSES:
                    wait = retry_seconds(response.headers.get("Retry-After", ""), 0)
                    self._due = max(self._due, time.monotonic() + wait)
                    raise RetryableError(answer)
                if response.status_code == HTTPStatus.FORBIDDEN and not self._contact:
                    raise ContactNeededError(f"{self.url}/{path}")
                if not response.is_success and response.status_code != also:
                    raise DownloadError(f"{self.url}/{path}: the server {answer}. Check --dumps-url and --contact.")
                yield response
        except (httpx.ReadError, httpx.RemoteProtocolError) as error:
            raise RetryableError("dropped the connection") from error
        except httpx.ReadTimeout as error:
            raise RetryableError("stalled") from error
        except httpx.HTTPError as error:
            if self._has_answered and isinstance(error, httpx.TransportError):
                raise RetryableError(f"could not be reached ({error})") from error
            raise DownloadError(f"{self.url} cannot be reached ({error}). Check the address and network.") from error

    def persist(self, path: str, attempt: Callable[[], _Result], reached: Callable[[], int] = lambda: 0) -> _Result:
        """Repeat `attempt` after setbacks. One that has `reached` further than any before is not counted."""
        failures, furthest, wait = 0, reached(), 0.0
        while True:
            self._pause(wait)
            try:
                return attempt()
            except RetryableError as setback:
                failures = 0 if reached() > furthest else failures + 1
                furthest, wait = max(furthest, reached()), backoff_seconds(failures, FIRST_WAIT_SECONDS)
                if failures == MAX_ATTEMPTS:
                    raise GaveUpError(
                        f"{self.url}/{path}: the server still {setback} after {failures} attempts. "
                        "Run again later to resume."
                    ) from setback

    def _pause(self, seconds: float) -> None:
        """Retry-After holds back every connection, not only the one that was told."""
        self._stopped.wait(seconds)
        asked = self._due - time.monotonic()
        if asked > MAX_WAIT_SECONDS:
            raise DownloadError(f"{self.url} asks for a wait of {asked:,.0f} seconds. Run again then to resume.")
        self._stopped.wait(asked)
        self.check_running()

    def check_running(self) -> None:
        if self._stopped.is_set():
            raise StoppedError

    def stop(self) -> None:
        self._stopped.set()

    def close(self) -> None:
        self._client.close()
