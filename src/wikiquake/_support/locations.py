"""Files and folders named by a path or by an fsspec URL."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from wikiquake._support.version import __version__
from wikiquake.errors import InputError

if TYPE_CHECKING:
    from upath import UPath

Location: TypeAlias = "Path | UPath"
"""`str` of a URL may hold a secret, so messages and manifests use `shown`."""

# One letter would be a Windows drive.
_URL = re.compile(r"[A-Za-z][A-Za-z0-9+]+(://|::)")
# Access keys are pasted with their slashes unescaped.
_CREDENTIALS = re.compile(r"(?<=://)([^/\s]*|[^/:\[\s]*:(?!\d+/)[^\s@]*)@")
_QUERY = re.compile(r"(://[^\s?]*)\?[^\s'\"]*")
_SILENT_SECONDS = 120


def locate(name: "str | os.PathLike[str] | UPath") -> Location:
    """A plain Path for anything local, without importing fsspec."""
    if isinstance(name, os.PathLike):
        return Path(name)
    if not isinstance(name, str):
        return name
    if not ("://" in name and _URL.match(name)):
        return Path(name)
    from upath import UPath

    try:
        url = UPath(name, **_options(name))
        url.fs  # noqa: B018  It imports the library for the protocol.
    except (ImportError, ValueError) as error:
        fix = "Install wikiquake with its `s3` extra." if name.startswith("s3") else "Check the address."
        raise InputError(f"{shown(name)}: this cannot be opened ({_without_secrets(str(error))}). {fix}") from None
    return Path(url.path) if url.protocol in ("file", "local") else url


def shown(location: "Location | str") -> str:
    """Without a URL's user, password and query."""
    return str(location) if isinstance(location, Path) else _without_secrets(str(location))


@contextmanager
def accessing(location: Location) -> Iterator[None]:
    """Turn what a URL's library raises into an InputError without secrets. `naming_input` adds the name."""
    try:
        yield
    except Exception as error:
        if isinstance(location, Path) or isinstance(error, InputError | MemoryError):
            raise
        # fsspec calls every HTTP failure a missing file.
        cause = error.__cause__ or error
        if isinstance(cause, FileNotFoundError):
            raise InputError("there is no such file or bucket. Check the address.") from None
        reason = _without_secrets(str(cause).replace(str(location), shown(location))) or type(cause).__name__
        raise InputError(f"it cannot be reached ({reason}). Check the address and the credentials.") from None


@contextmanager
def local_copy(location: Location) -> Iterator[Path]:
    """A local file itself, or a URL's content in a temporary file. Wrap this around several reads of one file.

    Decoders of bzip2, 7z and Parquet jump about in a file, which many servers do not allow and all make slow.
    """
    if isinstance(location, Path):
        yield location
        return
    with tempfile.TemporaryDirectory(prefix="wikiquake-") as folder:
        copy = Path(folder, "copy")
        with accessing(location):
            location.fs.get_file(location.path, str(copy))
            if not copy.is_file():
                raise FileNotFoundError
        yield copy


def first_bytes(location: Location, count: int) -> bytes:
    if isinstance(location, Path):
        with location.open("rb") as file:
            return file.read(count)
    with accessing(location), location.fs.open(location.path, "rb", cache_type="none") as remote:
        return bytes(remote.read(count))


def _options(url: str) -> dict[str, Any]:
    if not url.lower().startswith(("http://", "https://")):
        # Other machines write to the same folder.
        return {"use_listings_cache": False}
    from aiohttp import ClientTimeout

    # The default gives a whole download five minutes.
    timeout = ClientTimeout(total=None, sock_connect=_SILENT_SECONDS, sock_read=_SILENT_SECONDS)
    headers = {"User-Agent": f"wikiquake/{__version__}"}
    return {"client_kwargs": {"timeout": timeout, "headers": headers, "trust_env": True}}


def _without_secrets(text: str) -> str:
    return _CREDENTIALS.sub("", _QUERY.sub(r"\1", text))
