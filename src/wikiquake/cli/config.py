"""A command's options from a TOML file. Flags and the environment take precedence."""

import tomllib
from pathlib import Path
from typing import Annotated

from typer import BadParameter, Context, Option


def _load(context: Context, path: Path | None) -> None:
    if path is None:
        return
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise BadParameter(f"{path}: {error}") from None
    options = {flag.lstrip("-"): option for option in context.command.params for flag in option.opts}
    defaults = {}
    for key, value in settings.items():
        option = options.get(key.replace("_", "-"))
        if option is None or option.name is None:
            raise BadParameter(f"{path}: {key!r} is no option of this command. See --help.")
        if isinstance(value, dict) or (isinstance(value, list) and not option.multiple):
            raise BadParameter(f"{path}: {key!r} takes one value.")
        texts = [str(item) for item in (value if isinstance(value, list) else [value])]
        defaults[option.name] = texts if option.multiple else texts[0]
    context.default_map = defaults


ConfigOption = Annotated[
    Path | None,
    Option(metavar="FILE", callback=_load, is_eager=True, help="A TOML file with these options as its keys."),
]
