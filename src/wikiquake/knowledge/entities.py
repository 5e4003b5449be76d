"""The little that is read of a Wikidata entity, in a dump or in an API reply."""

from msgspec import Struct, field


class _Value(Struct, gc=False):
    number: int = field(name="numeric-id")


class _DataValue(Struct, gc=False):
    value: _Value


class _Snak(Struct, gc=False):
    datavalue: _DataValue | None = None


class _Statement(Struct, gc=False):
    mainsnak: _Snak
    rank: str = "normal"


class _Claims(Struct, gc=False):
    instance_of: list[_Statement] = field(name="P31", default_factory=list)
    occupation: list[_Statement] = field(name="P106", default_factory=list)
    subclass_of: list[_Statement] = field(name="P279", default_factory=list)


class _Sitelink(Struct, gc=False):
    title: str


class Entity(Struct, gc=False):
    id: str = ""
    redirects: dict[str, str] = field(default_factory=dict)
    # PHP writes an empty object as [].
    claims: _Claims | tuple[()] = ()
    sitelinks: dict[str, _Sitelink] | tuple[()] = ()

    def titles(self) -> dict[str, str]:
        """The entity's page on each wiki."""
        return {wiki: link.title for wiki, link in self.sitelinks.items()} if self.sitelinks else {}

    def types(self) -> list[str]:
        """Occupations count, as in YAGO: to Wikidata a footballer is only an instance of human."""
        return _targets(self.claims.instance_of + self.claims.occupation) if self.claims else []

    def parents(self) -> list[str]:
        return _targets(self.claims.subclass_of) if self.claims else []


class Reply(Struct):
    """What wbgetentities answers."""

    entities: dict[str, Entity]


def _targets(statements: list[_Statement]) -> list[str]:
    return [
        f"Q{stated.value.number}"
        for statement in statements
        if (stated := statement.mainsnak.datavalue) and statement.rank != "deprecated"
    ]
