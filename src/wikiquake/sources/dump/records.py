"""What a dump states, however it is spelled."""

from datetime import datetime

from msgspec import Struct

from wikiquake.model.edits import ARTICLE_NAMESPACE
from wikiquake.titles import TitleRules

ESCAPES = {"<": "&lt;", ">": "&gt;", '"': "&quot;", "&": "&amp;", "'": "&#039;", "\r": "&#13;"}
"""The entities that MediaWiki writes, the commonest first, and the only way that XML keeps a carriage return."""
# Every row repeats these names. MediaWiki's limit on a title is 255 bytes after the prefix.
MAX_NAME_CHARACTERS = 1000

_SHA1_OF_NOTHING = "phoiac9h4m842xq45sp7s6u21eteeq1"
_FIRST_SCHEMA_WITH_PARENTS = 7


class SiteInfo(Struct, frozen=True):
    wiki: str
    schema: int | None
    """11 for export schema 0.11."""
    namespaces: dict[str, int]
    case_sensitive: list[int]

    def __post_init__(self) -> None:
        if len(self.wiki) > MAX_NAME_CHARACTERS:
            raise ValueError(f"the <dbname> is longer than {MAX_NAME_CHARACTERS:,} characters")

    @property
    def is_old(self) -> bool:
        """Old schemas name neither a revision's parent nor, reliably, a redirect's target."""
        return self.schema is not None and self.schema < _FIRST_SCHEMA_WITH_PARENTS

    def title_rules(self) -> TitleRules:
        usual = TitleRules.for_wiki(self.wiki)
        names = {number: name for name, number in self.namespaces.items()}
        return usual.with_namespaces(names, self.case_sensitive) if names else usual

    def namespace_of(self, title: str) -> int:
        prefix, colon, _ = title.partition(":")
        if not colon:
            return ARTICLE_NAMESPACE
        if self.namespaces:
            return self.namespaces.get(prefix, ARTICLE_NAMESPACE)
        return self.title_rules().namespace_number(prefix) or ARTICLE_NAMESPACE


class DumpPage(Struct, frozen=True, gc=False):
    id: int | None
    namespace: int
    title: str
    redirect: str | None

    def __post_init__(self) -> None:
        if not self.title:
            raise ValueError("a page has no <title> before its revisions")
        if len(self.title) > MAX_NAME_CHARACTERS:
            raise ValueError(f"a <title> is longer than {MAX_NAME_CHARACTERS:,} characters")


class Revision(Struct, gc=False):
    id: int | None
    parent_id: int | None
    timestamp: datetime
    user: str | None
    minor: bool
    comment: str | None
    is_wikitext: bool
    sha1: str | None
    size: int | None
    text: bytes | None
    """Still escaped as XML. None where it is hidden or missing, and empty where the page was blanked."""

    @property
    def is_imported(self) -> bool:
        """No user's name holds ">", which an import puts between the other wiki and the name there."""
        return self.user is not None and ">" in self.user


def size_and_text(size: int | None, body: bytes, sha1: str | None, is_stub: bool) -> tuple[int | None, bytes | None]:
    """Dumps write lost and hidden text as empty, so only the hash can tell that a page was blanked."""
    if size is not None and size <= 0:
        size = 0 if size == 0 and is_stub and not body else None
    if body:
        return size, body
    if sha1 == _SHA1_OF_NOTHING:
        return 0, None if is_stub else b""
    return size, None
