"""Taking the user's secrets out of text that a server may have written."""

import re
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from urllib.parse import quote, unquote

from wikiquake._support.http import user_agent, web_address
from wikiquake.outputs.untrusted import plain

_USUAL_PATHS = ("", "/w/api.php", "/api.php", "/v2/stream")
_MAX_CHARACTERS = 600


def redactor(addresses: Iterable[str], contact: str | None) -> Callable[[str], str]:
    """Of each address only the scheme and the host are left. The result is one printable line."""
    secrets = {part for address in addresses for part in _private_parts(address)}
    secrets |= {(contact or "").strip(), user_agent(contact).partition(" ")[2].strip("()"), str(Path.home())}
    spellings = {spelt for secret in secrets for spelt in (secret, unquote(secret), quote(secret, errors="replace"))}
    pattern = re.compile("|".join(map(_whole, sorted(spellings - {"", "/"}, key=len, reverse=True))) or "(?!)")
    return lambda text: pattern.sub(lambda found: "/..." if found[0][0] == "/" else "...", plain(text))[
        :_MAX_CHARACTERS
    ]


def _whole(secret: str) -> str:
    """A short password is not looked for inside words and numbers."""
    return (r"(?<![^\W_])" if secret[0].isalnum() else "") + re.escape(secret) + r"(?![^\W_])"


def _private_parts(address: str) -> Iterator[str]:
    # A webhook's address may have its format in front.
    if (url := web_address(re.sub(r"^\w+:(?=\w+://)", "", address.strip()))) is None:
        yield address
        return
    path, _, query = url.raw_path.decode().partition("?")
    yield from (url.username, url.password, query, url.fragment)
    yield from (value for _, value in url.params.multi_items() if len(value) > 3)
    if url.userinfo:
        yield b64encode(f"{url.username}:{url.password}".encode()).decode()
    if (path := path.rstrip("/")) not in _USUAL_PATHS:
        yield path
        # Plain words, such as `dumps`, are also those of the advice.
        yield from (part for part in path.split("/") if not re.fullmatch(r"[a-z]{0,9}|.{0,3}|api\.php", part))
