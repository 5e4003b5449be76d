"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

from wikiquake.outputs import Format

FormatOption = Annotated[
    Format | None, Option("--format", case_sensitive=False, help="Default: by the output's suffix, else table.")
]
OutputOption = Annotated[
    Path | None, Option("--output", "-o", metavar="FILE", help="Write here, with FILE.manifest.json, not to stdout.")
]
SeedOption = Annotated[int, Option(help="The same seed gives the same wiki.")]
