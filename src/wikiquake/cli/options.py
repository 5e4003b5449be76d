"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

from wikiquake.outputs import Format


def _dash_is_stdout(path: Path | None) -> Path | None:
    return None if str(path) == "-" else path


FormatOption = Annotated[
    Format | None, Option("--format", case_sensitive=False, help="Default: by the output's suffix, else table.")
]
OutputOption = Annotated[
    Path | None,
    Option(
        "--output",
        "-o",
        metavar="FILE",
        callback=_dash_is_stdout,
        help="Write here, with FILE.manifest.json, not to stdout.",
    ),
]
SeedOption = Annotated[int, Option(help="The same seed gives the same wiki.")]
ContactOption = Annotated[
    str | None,
    Option(metavar="EMAIL_OR_URL", envvar="WIKIQUAKE_CONTACT", help="Yours. Raises Wikimedia's rate limit twentyfold."),
]
