"""A command's options from a TOML file. Flags and the environment take precedence."""

import tomllib
from pathlib import Path
from typing import Annotated

from typer import BadParameter, Context, Option

MAX_CONFIG_KIB = 64
# tomllib's memory grows with the square of a dotted key's length.
MAX_DOTS = 4000
# The key of the tables, in the file and in the context's `meta`.
ROUTES = "route"


def read_text(path: Path, max_kib: int) -> str:
    """Raises ValueError for a file that is too long or is not UTF-8."""
    with path.open("rb") as file:
        content = file.read((max_kib << 10) + 1)
    if len(content) > max_kib << 10:
        raise ValueError(f"it holds over {max_kib:,} KiB")
    return content.decode("utf-8-sig")


def _load(context: Context, path: Path | None) -> None:
    if path is None:
        return
    try:
        text = read_text(path, MAX_CONFIG_KIB)
        if text.count(".") > MAX_DOTS:
            raise ValueError(f"it holds over {MAX_DOTS:,} dots")
        settings = tomllib.loads(text)
    except (OSError, ValueError, RecursionError) as error:
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise BadParameter(f"{path}: {cause}. Give a TOML file with options as its keys.") from None
    tables = context.meta[ROUTES] = settings.pop(ROUTES, [])
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise BadParameter(f"{path}: start each route with a line of [[route]], in double brackets.")
    options = {flag.lstrip("-"): option for option in context.command.params for flag in option.opts}
    defaults = {}
    for key, value in settings.items():
        option = options.get(key.replace("_", "-"))
        if option is None or option.name is None:
            raise BadParameter(f"{path}: {key!r} is no option of this command. See --help.")
        items = value if isinstance(value, list) and option.multiple else [value]
        if any(isinstance(item, dict | list) for item in items):
            raise BadParameter(f"{path}: {key!r} takes one value.")
        texts = [str(item) for item in items]
        defaults[option.name] = texts if option.multiple else texts[0]
    context.default_map = defaults


ConfigOption = Annotated[
    Path | None,
    Option(metavar="FILE", callback=_load, is_eager=True, help="A TOML file with these options as its keys."),
]
