"""The `[[route]]` tables of a watch's config file, and the files of its watchlists."""

from datetime import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from typer import Context

from wikiquake.cli.config import ROUTES, read_text
from wikiquake.errors import InputError

if TYPE_CHECKING:
    from wikiquake.live.routes import Route

_MAX_WATCHLIST_KIB = 32 << 10
_SINGLE = ("name", "alerts", "format", "level", "watchlist", "mutelist", "tz")
_SEVERAL = ("webhook", "wiki", "category", "kind", "country", "title", "mute", "digest")
_KEYS = (*_SINGLE, *_SEVERAL, "digest_only")


def configured_routes(context: Context) -> list["Route"]:
    from wikiquake.live.routes import Route, blamed_on

    routes = []
    for number, table in enumerate(context.meta.get(ROUTES, ()), 1):
        if not isinstance(name := table.get("name"), str) or not name.strip():
            raise InputError(f'route {number} has no name. Give it one, as in name = "sport".')
        with blamed_on(name):
            fields = dict(_field(key.replace("-", "_"), value) for key, value in table.items())
            fields["title"] = watchlist_entries(fields.get("title"), fields.pop("watchlist", None))
            fields["mute"] = mute_entries(fields.get("mute"), fields.pop("mutelist", None))
        routes.append(Route(**fields))
    return routes


def _field(key: str, value: object) -> tuple[str, Any]:
    key = "wiki" if key == "alert_wiki" else key
    if key not in _KEYS:
        raise InputError(
            f"{key!r} is no key of a route. Choose from {', '.join(_KEYS)}. "
            "The watch's own options go above the first [[route]]."
        )
    if key == "digest_only":
        if not isinstance(value, bool):
            raise InputError(f"{key!r} is true or false, without quotation marks.")
        return key, value
    items = value if isinstance(value, list) and key in _SEVERAL else [value]
    if not all(isinstance(item, str | time) for item in items):
        raise InputError(f"{key!r} takes a text in quotation marks{', or a list of them' * (key in _SEVERAL)}.")
    texts = [str(item) for item in items]
    return key, texts if key in _SEVERAL else Path(texts[0]) if key in ("alerts", "watchlist", "mutelist") else texts[0]


def watchlist_entries(given: list[str] | None, path: Path | None) -> list[str]:
    entries = mute_entries(given, path)
    if path and not entries:
        raise InputError(f"{path}: the watchlist is empty, so nothing would be told. Write one title a line.")
    return entries


def mute_entries(given: list[str] | None, path: Path | None) -> list[str]:
    try:
        lines = read_text(path, _MAX_WATCHLIST_KIB).splitlines() if path else []
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {error}. Give a UTF-8 file with one title a line.") from error
    return [*(given or ()), *(line for line in lines if line.strip())]
