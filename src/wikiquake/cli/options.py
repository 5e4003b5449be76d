"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from wikiquake.errors import InputError
from wikiquake.outputs import Format


def _dash_is_stdout(path: Path | None) -> Path | None:
    return None if str(path) == "-" else path


def _login(metavar: str, variable: str, help: str) -> Any:
    # The default may be a secret from a config file.
    return Option(metavar=metavar, envvar=f"WIKIQUAKE_{variable}", help=help, show_default=False)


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
LoginHostOption = Annotated[
    str | None, _login("HOST", "LOGIN_HOST", "The only host that gets the credentials, or `wikimedia` for its wikis.")
]
BotUserOption = Annotated[
    str | None, _login("ACCOUNT@BOT", "BOT_USER", "Log in with a name from Special:BotPasswords.")
]
BotPasswordOption = Annotated[str | None, _login("SECRET", "BOT_PASSWORD", "Its password. Prefer the environment.")]
OauthTokenOption = Annotated[str | None, _login("SECRET", "OAUTH_TOKEN", "Or log in with an OAuth 2 access token.")]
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
ColumnOption = Annotated[
    list[str] | None, Option(metavar="OURS=YOURS", help="Name a column, such as title=page; repeatable.")
]
EncodingOption = Annotated[str, Option(metavar="NAME", help="Of text inputs.")]
TimeFormatOption = Annotated[str | None, Option(metavar="STRFTIME", help="Such as '%d/%m/%Y %H:%M'.")]


def column_mapping(pairs: list[str]) -> dict[str, str]:
    for pair in pairs:
        if "=" not in pair:
            raise InputError(f"--column {pair} needs two names, ours and the input's, as in --column title=page.")
    return {ours: theirs for ours, _, theirs in (pair.partition("=") for pair in pairs)}
