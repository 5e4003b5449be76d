"""What a user can tell the readers about an input."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from wikiquake.errors import InputError
from wikiquake.model.edits import DEFAULT_WIKI, SCHEMA
from wikiquake.model.period import Period
from wikiquake.model.wikis import database_name

CHANGED_LINES = ("added", "removed")
"""The columns of wikitext that a table may have besides the edit table's."""


@dataclass(frozen=True)
class ReadOptions:
    wiki: str | None = None
    """The wiki of edits that name none."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """The edit table's name of a column, and the input's name for it."""
    encoding: str = "utf-8"
    time_format: str | None = None
    """The strftime format of a table's times."""
    period: Period = field(default_factory=Period)
    """A dump's other revisions are left out."""
    links: bool = True
    """Whether a dump's texts are compared, for links and page-days."""
    words: bool = False
    claims: bool = True
    """Whether claims are read from a table's changed lines and, with `links`, from a dump's texts."""
    namespaces: Collection[int] | None = None
    """A dump's other pages are left out. None keeps all."""

    def __post_init__(self) -> None:
        for name in self.columns:
            if name not in (known := (*SCHEMA, *CHANGED_LINES)):
                raise InputError(f"--column: the edit table has no {name!r}. Left of '=' use: {', '.join(known)}.")
        try:
            "a".encode(self.encoding)
        except (LookupError, UnicodeError):
            raise InputError(f"--encoding: {self.encoding!r} is unknown. Try utf-8, utf-16 or cp1252.") from None

    @property
    def default_wiki(self) -> str:
        return database_name(self.wiki or DEFAULT_WIKI)
