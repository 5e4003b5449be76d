"""A bot password or an OAuth token, with the host that it is for."""

import ipaddress
import re
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import quote, quote_plus

import httpx

from wikiquake._support.http import is_wikimedia, web_address
from wikiquake.errors import InputError

# As a host, this stands for all of Wikimedia's wikis, which share their accounts.
_WIKIMEDIA = "wikimedia"


@dataclass(frozen=True, kw_only=True)
class Credentials:
    """`host` is the wiki's, or "wikimedia". Give `bot_user` and `bot_password`, or an OAuth 2 `oauth_token`."""

    host: str
    bot_user: str | None = field(default=None, repr=False)
    bot_password: str | None = field(default=None, repr=False)
    oauth_token: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if self.oauth_token:
            if self.bot_user or self.bot_password:
                raise InputError("give either --oauth-token, or --bot-user and --bot-password, but not both.")
            if not re.fullmatch(r"[!-~]+", self.oauth_token):
                raise InputError("--oauth-token holds a space or a character that no token has. Copy it again.")
        elif not (self.bot_user and self.bot_password):
            raise InputError("a login needs both --bot-user and --bot-password, or else --oauth-token.")
        elif "@" not in self.bot_user:
            raise InputError("--bot-user is a name such as Account@wikiquake. Make one at Special:BotPasswords.")
        elif not (self.bot_user + self.bot_password).isprintable():
            raise InputError("--bot-user or --bot-password holds a character that cannot be typed. Copy them again.")
        if self._address is None:
            raise InputError(
                "credentials are sent only to the host that they are for. "
                f"Name it with --login-host, such as wiki.example.org, or {_WIKIMEDIA} for all of Wikimedia's wikis."
            )

    @classmethod
    def given(
        cls, host: str | None, bot_user: str | None, bot_password: str | None, oauth_token: str | None
    ) -> Self | None:
        """From options, any of which may be absent or have a line's end after it."""
        host, user, password, token = ((text or "").strip() for text in (host, bot_user, bot_password, oauth_token))
        if not (user or password or token):
            return None
        return cls(host=host, bot_user=user, bot_password=password, oauth_token=token)

    @property
    def _address(self) -> httpx.URL | None:
        return web_address(self.host if "://" in self.host else f"https://{self.host}")

    def are_for(self, url: httpx.URL) -> bool:
        """Raises InputError if they are, but would travel in the clear."""
        own = self._address
        assert own is not None
        if own.host == _WIKIMEDIA:
            matches = is_wikimedia(str(url))
        else:
            matches = url.host == own.host and own.port in (None, url.port)
        if matches and url.scheme != "https" and not _is_loopback(url.host):
            raise InputError(f"credentials are not sent to {url.host} unencrypted. Give an https address as --api-url.")
        return matches

    def redact(self, text: str) -> str:
        """For a server's words, which may repeat what it was sent."""
        secret = self.oauth_token or self.bot_password or ""
        for spelling in (secret, quote(secret), quote_plus(secret)):
            text = text.replace(spelling, "...")
        return text


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
