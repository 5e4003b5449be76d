"""A polite client for any MediaWiki's api.php."""

import copy
import math
import ssl
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, reduce
from http import HTTPStatus
from operator import getitem
from typing import Any, Self, TypeVar
from urllib.parse import urlencode

import httpx
import msgspec

from wikiquake._support.backoff import backoff_seconds
from wikiquake._support.credentials import Credentials
from wikiquake._support.http import (
    ContactNeededError,
    body_chunks,
    checked_contact,
    is_wikimedia,
    opened,
    retry_seconds,
    user_agent,
    web_address,
)
from wikiquake.errors import InputError

Params = Mapping[str, str | int | Sequence[str | int]]
"""A sequence is sent as MediaWiki's list, `a|b|c`."""
_Shape = TypeVar("_Shape")

# Wikimedia's rate limits, counted across all of its wikis.
ANONYMOUS_REQUESTS_A_MINUTE, IDENTIFIED_REQUESTS_A_MINUTE = 10, 200
# An established account may make 2,000, but the robot policy allows no more than ten a second.
ESTABLISHED_REQUESTS_A_MINUTE = 600
# Our guess at what makes an account established. A 429 corrects it.
_ESTABLISHED_EDITS = 1000
# Wikimedia's robot policy for those who are not logged in.
SLOW_ANSWER_SECONDS, PAUSE_AFTER_SLOW_SECONDS = 1.0, 5.0
MAXLAG_SECONDS = 5
MAX_ATTEMPTS = 6
MAX_WAIT_SECONDS = 600.0
DEFAULT_WAIT_SECONDS = 5.0
IMPATIENT_TIMEOUT_SECONDS = 15.0
# MediaWiki caps a result at 12 MiB before escaping.
MAX_REPLY_BYTES = 64 << 20
# Servers commonly refuse addresses over 8 KB.
_MAX_QUERY_CHARACTERS = 7000
_MAX_REDIRECTS = 3
_BUSY_STATUSES = (429, 502, 503, 504)
_BUSY_CODES = ("maxlag", "ratelimited")
_LOGGED_OUT_CODES = ("assertuserfailed", "readapidenied")
# MediaWiki locks an account out after five failed logins in five minutes.
_REFUSED_LOGIN_SECONDS = 300.0
_LOGIN_OPTIONS = "--login-host with --bot-user and --bot-password, or with --oauth-token"


class ApiError(OSError):
    """The service could not be reached or gave no usable answer. `code` is MediaWiki's own, where it gave one."""

    def __init__(self, message: str, code: str | None = None) -> None:
        super().__init__(message)
        self.code = code


class LoginError(ApiError):
    """The wiki wants a login, or other credentials than those given, so asking again cannot help."""


class _Account(msgspec.Struct):
    editcount: int = 0
    groups: list[str] = []


@dataclass
class _Session:
    """Shared by a client and its impatient twins."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    logins: int = 0
    is_established: bool = False
    was_limited: bool = False
    refusal: str = ""
    refused_until: float = -math.inf


class _BusyError(Exception):
    """A failure worth another attempt. A rate limit is counted across hosts; all else is one host's trouble."""

    def __init__(self, cause: str, retry_after: str = "", *, is_rate_limit: bool = False) -> None:
        super().__init__(cause)
        self.retry_after, self.is_rate_limit = retry_after, is_rate_limit


@dataclass
class _Host:
    """When it may be asked again, and its last failure, after which impatient clients let it rest."""

    due: float = -math.inf
    failure: str = ""
    failures: int = 0
    rests_until: float = -math.inf

    def fail(self, failure: str, now: float) -> None:
        self.failure, self.failures = failure, self.failures + 1
        self.rests_until = now + backoff_seconds(self.failures, DEFAULT_WAIT_SECONDS)

    def recover(self) -> None:
        self.failures, self.rests_until = 0, -math.inf


@dataclass
class _Turn:
    """Who may ask now, and when the rate limit allows the next request. No one holds it to wait out a host."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    due: float = -math.inf
    hosts: dict[bytes, _Host] = field(default_factory=dict)


# One for the process. It is kept by clock because the times of different clocks cannot be compared.
_WIKIMEDIA_TURNS: dict[Callable[[], float], _Turn] = {}


@cache
def _certificates() -> ssl.SSLContext:
    """Loaded once, since a watch has a client for each of hundreds of wikis."""
    return httpx.create_ssl_context()


class ActionApi:
    """Makes one request at a time, from any thread. `contact` is the operator's email address or URL.

    It logs in if `credentials` are for this host, and then follows no redirect.
    """

    def __init__(
        self,
        url: str,
        contact: str | None = None,
        credentials: Credentials | None = None,
        *,
        timeout: float = 60.0,
        clock: Callable[[], float] = time.monotonic,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        if (address := web_address(url)) is None:
            raise InputError("the API's address is not a web address. Give one such as https://wiki.example/w/api.php.")
        self._url = address
        self.url = str(self._url.copy_with(userinfo=b""))
        """The address without any password, fit to be shown."""
        contact = checked_contact(contact)
        self._timeout, self._clock, self._sleep = timeout, clock, sleep
        self._paced = is_wikimedia(url)
        self._credentials = credentials if credentials and credentials.are_for(address) else None
        self._has_unused_credentials = credentials is not self._credentials
        self._session = _Session()
        self._is_identified = bool(contact or self._credentials)
        self.busy: str | None = None
        """While a request waits for another attempt, what the service is doing, such as `answering maxlag`."""
        self._turn = _WIKIMEDIA_TURNS.setdefault(clock, _Turn()) if self._paced else _Turn()
        self._host = self._turn.hosts.setdefault(address.netloc, _Host())
        self._is_patient, self._is_let_in = True, bool(contact)
        headers = {"User-Agent": user_agent(contact), "Accept-Encoding": "gzip"}
        if self._credentials and self._credentials.oauth_token:
            if address.userinfo:
                raise InputError("--oauth-token cannot go with a password in --api-url. Use a bot password instead.")
            headers["Authorization"] = f"Bearer {self._credentials.oauth_token}"
        # A proxy would read what is sent to loopback in the clear.
        may_use_proxy = not self._credentials or address.scheme == "https"
        self._client = httpx.Client(
            headers=headers, max_redirects=_MAX_REDIRECTS, verify=_certificates(), trust_env=may_use_proxy
        )

    @property
    def logs_in(self) -> bool:
        return self._credentials is not None

    @property
    def interval(self) -> float:
        """The least time between two requests, in seconds."""
        if not self._paced:
            return 0.0
        if self._session.is_established and not self._session.was_limited:
            return 60 / ESTABLISHED_REQUESTS_A_MINUTE
        return 60 / (IDENTIFIED_REQUESTS_A_MINUTE if self._is_identified else ANONYMOUS_REQUESTS_A_MINUTE)

    def impatient(self) -> Self:
        """This client, for a thread with other hosts to ask: it tries once, and fails at once while its host rests."""
        twin = copy.copy(self)
        twin._is_patient, twin._timeout = False, min(self._timeout, IMPATIENT_TIMEOUT_SECONDS)
        return twin

    def get(self, params: Params) -> dict[str, Any]:
        """One reply, decoded. Raises ApiError if it is an error, or if the service stays busy."""
        if self._credentials is None:
            return self._persist(params)
        try:
            return self._get_logged_in(self._credentials, params)
        except ApiError as error:
            raise type(error)(self._credentials.redact(str(error)), error.code) from None

    def _get_logged_in(self, credentials: Credentials, params: Params) -> dict[str, Any]:
        # Without the assertion, a public wiki would not say that the session had expired.
        params = {**params, "assert": "user"}
        login = self._log_in(credentials, expired=0)
        try:
            return self._persist(params)
        except LoginError:
            self._log_in(credentials, expired=login)
            return self._persist(params)

    def _log_in(self, credentials: Credentials, expired: int) -> int:
        """The number of the current login. Of the threads that saw one expire, only the first logs in again."""
        session = self._session
        with session.lock:
            if session.logins != expired:
                return session.logins
            if self._clock() < session.refused_until:
                raise LoginError(session.refusal)
            self._client.cookies.clear()
            try:
                if not credentials.oauth_token:
                    self._send_password(credentials)
                asked = {"action": "query", "meta": "userinfo", "uiprop": "editcount|groups", "assert": "user"}
                account = self._part(self._persist(asked), _Account, "query", "userinfo")
            except LoginError as error:
                session.refusal, session.refused_until = str(error), self._clock() + _REFUSED_LOGIN_SECONDS
                raise
            session.is_established = "bot" in account.groups or account.editcount >= _ESTABLISHED_EDITS
            session.logins += 1
            return session.logins

    def _send_password(self, credentials: Credentials) -> None:
        reply = self._persist({"action": "query", "meta": "tokens", "type": "login"})
        token = self._part(reply, str, "query", "tokens", "logintoken")
        account = {"lgname": credentials.bot_user or "", "lgpassword": credentials.bot_password or ""}
        reply = self._persist({"action": "login", "lgtoken": token, **account})
        if (result := self._part(reply, str, "login", "result")) != "Success":
            raise self._login_error(str(reply["login"].get("reason", result)))

    def _part(self, reply: Any, shape: type[_Shape], *path: str) -> _Shape:
        try:
            return msgspec.convert(reduce(getitem, path, reply), shape)
        except (LookupError, TypeError, msgspec.ValidationError):
            raise ApiError(f"{self.url} did not answer as MediaWiki does. Give the address of api.php.") from None

    def _login_error(self, cause: str, code: str | None = None) -> LoginError:
        if self._has_unused_credentials:
            fix = f"Your credentials are for another host. If they are this wiki's, give --login-host {self._url.host}."
        elif self._credentials is None:
            fix = f"Give {_LOGIN_OPTIONS}."
        elif self._credentials.oauth_token:
            fix = "Check that --oauth-token has not expired, and that its account may read the wiki."
        else:
            fix = "Check --bot-user and --bot-password, and that the account may read the wiki."
        what = "refused the login" if self._credentials else "needs a login"
        return LoginError(f"{self.url} {what}: {cause.rstrip('.')}. {fix}", code)

    def _persist(self, params: Params) -> dict[str, Any]:
        sent = {**self._url.params, "format": "json", "formatversion": "2", "maxlag": str(MAXLAG_SECONDS)}
        sent |= {name: _spelled(value) for name, value in params.items()}
        try:
            for attempt in range(1, MAX_ATTEMPTS + 1):
                try:
                    return self._ask_in_turn(sent, backoff_seconds(attempt, DEFAULT_WAIT_SECONDS))
                except _BusyError as busy:
                    self.busy = cause = str(busy)
                if not self._is_patient:
                    raise ApiError(self._host.failure)
            raise ApiError(f"{self.url}: still {cause} after {MAX_ATTEMPTS} attempts. Try again later.")
        finally:
            self.busy = None

    def query(self, params: Params) -> Iterator[dict[str, Any]]:
        """Every reply to `action=query`, whole, following `continue`. A reply may be empty and yet not the last."""
        position: dict[str, Any] = {}
        while True:
            reply = self.get({"action": "query", **params, **position})
            following = reply.get("continue")
            yield reply
            if not following:
                return
            if following == position or not isinstance(following, dict):
                raise ApiError(f"{self.url}: the query does not advance past {following}.")
            position = following

    def _ask_in_turn(self, params: dict[str, str], default_wait: float) -> dict[str, Any]:
        turn, host = self._turn, self._host
        while True:
            due = host.due
            if not self._is_patient and self._clock() < max(due, host.rests_until):
                raise ApiError(host.failure)
            self._wait_until(due)
            with turn.lock:
                # Another thread may have been told to wait meanwhile.
                if host.due != due:
                    continue
                self._wait_until(turn.due)
                try:
                    reply = self._ask_now(params)
                except _BusyError as busy:
                    host.fail(f"{self.url} is {busy}.", self._clock())
                    self._session.was_limited |= busy.is_rate_limit
                    held = turn if busy.is_rate_limit else host
                    held.due = max(held.due, self._clock() + retry_seconds(busy.retry_after, default_wait))
                    raise
                host.recover()
                self._is_let_in = True
                return reply

    def _wait_until(self, due: float) -> None:
        wait = due - self._clock()
        if wait > MAX_WAIT_SECONDS:
            raise ApiError(f"{self.url}: the service asks for a wait of {wait:,.0f} seconds. Try again then.")
        if wait > 0:
            self._sleep(wait)

    def _ask_now(self, params: dict[str, str]) -> dict[str, Any]:
        start = self._clock()
        try:
            return self._ask(params, start + self._timeout)
        except (httpx.ReadError, httpx.RemoteProtocolError) as error:
            raise _BusyError("dropping the connection") from error
        except httpx.HTTPError as error:
            failure = f"{self.url} cannot be reached ({error}). Check the address and the network."
            self._host.fail(failure, self._clock())
            raise ApiError(failure) from error
        finally:
            if self._paced:
                end = self._clock()
                pause = PAUSE_AFTER_SLOW_SECONDS if end - start > SLOW_ANSWER_SECONDS and not self.logs_in else 0
                self._turn.due = max(start + self.interval, end + pause)

    def _ask(self, params: dict[str, str], deadline: float) -> dict[str, Any]:
        if params.get("action") != "login" and len(urlencode(params)) <= _MAX_QUERY_CHARACTERS:
            request = self._client.build_request("GET", self._url, params=params, timeout=self._timeout)
        else:
            request = self._client.build_request("POST", self._url, data=params, timeout=self._timeout)
        with opened(self._client, request, follow=not self.logs_in) as response:
            status, retry_after = response.status_code, response.headers.get("Retry-After", "")
            if status in _BUSY_STATUSES:
                cause = f"answering {status} {HTTPStatus(status).phrase}"
                raise _BusyError(cause, retry_after, is_rate_limit=status == HTTPStatus.TOO_MANY_REQUESTS)
            if response.next_request:
                target = response.next_request.url.copy_with(userinfo=b"", query=None, fragment=None)
                raise LoginError(
                    f"{self.url} redirects to {target}, and credentials never follow a redirect. "
                    "If that is your wiki, give its address as --api-url."
                )
            if status == HTTPStatus.UNAUTHORIZED:
                raise self._login_error("it answered 401 Unauthorized")
            if status == HTTPStatus.FORBIDDEN and not self._is_let_in:
                raise ContactNeededError(self.url)
            if status != HTTPStatus.OK:
                raise ApiError(
                    f"{self.url} answered {status} {response.reason_phrase}. Check the address and --contact."
                )
            body = bytearray()
            for chunk in body_chunks(response):
                body += chunk
                if len(body) > MAX_REPLY_BYTES:
                    raise ApiError(f"{self.url}: the reply is over {MAX_REPLY_BYTES >> 20} MiB. Ask for less at once.")
                if self._clock() > deadline:
                    raise httpx.ReadTimeout("timed out")
        return self._decode(body, retry_after)

    def _decode(self, body: bytearray, retry_after: str) -> dict[str, Any]:
        try:
            reply = msgspec.json.decode(body, type=dict[str, Any])
            error = msgspec.convert(reply.get("error", {}), dict[str, Any])
        except (msgspec.DecodeError, UnicodeError, RecursionError) as problem:
            raise ApiError(f"{self.url} did not answer as MediaWiki does. Give the address of api.php.") from problem
        if not error:
            return reply
        code = error.get("code")
        if code in _BUSY_CODES:
            raise _BusyError(f"answering {code}", retry_after, is_rate_limit=code == "ratelimited")
        if code in _LOGGED_OUT_CODES or str(code).startswith("mwoauth-"):
            raise self._login_error(f"{error.get('info')} ({code})", code)
        raise ApiError(f"{self.url} refused the request: {error.get('info')} ({code})", code)

    def close(self) -> None:
        self._client.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _spelled(value: str | int | Sequence[str | int]) -> str:
    return str(value) if isinstance(value, str | int) else "|".join(map(str, value))
