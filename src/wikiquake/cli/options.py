"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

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
LevelOption = Annotated[
    Literal["tip", "notable", "breaking"], Option(help="The least level to report. A tip is a claim not yet confirmed.")
]
SeedOption = Annotated[int, Option(help="The same seed gives the same wiki.")]
ContactOption = Annotated[
    str | None,
    Option(
        metavar="EMAIL_OR_URL",
        envvar="WIKIQUAKE_CONTACT",
        help="Yours, for Wikimedia, which may refuse requests with none.",
    ),
]
CuesOption = Annotated[
    list[Path] | None,
    Option(metavar="FILE", envvar="WIKIQUAKE_CUES", help="Also use the wording in this cue file; repeatable."),
]
CategoryOption = Annotated[
    list[str] | None,
    Option(
        metavar="C",
        help="Only sport, entertainment, politics, biography, science, disaster, other or none; repeatable.",
    ),
]
KindOption = Annotated[
    list[str] | None,
    Option(
        metavar="K",
        help="Only death, disaster, attack, conflict, election, office, legal, business, science, sport, culture or "
        "none; repeatable.",
    ),
]
CountryOption = Annotated[
    list[str] | None, Option(metavar="CODE|NAME", help="Only this country, such as FR or France, or none; repeatable.")
]
