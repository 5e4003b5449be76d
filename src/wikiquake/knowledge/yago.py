"""Facts from YAGO 2s, 3 and 4.5. Their TSV and Turtle both have one statement a line."""

import re
from collections.abc import Callable, Iterator
from urllib.parse import unquote

import polars as pl

from wikiquake._support.phrases import counted
from wikiquake.errors import InputError
from wikiquake.knowledge.facts import Note, Relation
from wikiquake.sources.files.input_file import InputFile

_RELATIONS: dict[str, Relation] = {
    "rdf:type": "type",
    "rdfs:subClassOf": "subclass",
    "owl:sameAs": "same",
    "ys:fromClass": "same",
    "<redirectedFrom>": "redirect",
    "<hasWikipediaUrl>": "page",
    "schema:mainEntityOfPage": "page",
    "schema:sameAs": "page",
    "schema:url": "page",
}
# The ten languages of YAGO 3, by the codes on its strings.
_LANGUAGES = {"ara": "ar", "deu": "de", "eng": "en", "fas": "fa", "fra": "fr"}
_LANGUAGES |= {"ita": "it", "nld": "nl", "pol": "pl", "ron": "ro", "spa": "es"}

_PREDICATE = "|".join(_RELATIONS)
_SIGNATURE = re.compile(rf"yago-knowledge\.org|<yagoTheme_|^<id_[^\t]*\t<|[\t ](?:{_PREDICATE})[\t ]+(<|yago:)", re.M)
# TSV starts with a column for the fact's id. An indented statement has no subject of its own.
_SUBJECT = r"(?:(?:[^\t#][^\t]*)?\t)?? *(?<subject>[^\t #][^\t ]*)"
_STATEMENT = rf"^(?:{_SUBJECT})?[\t ]+(?<predicate>{_PREDICATE})[\t ]+(?<object>.*)"
_NAME = r"(?:<[^\t ]+>|[a-z]+:[^\t ]+)"
_WHOLE_OBJECT = rf'^(?:{_NAME}(?:, +{_NAME})*|".*"(?:@[\w-]+|\^\^\S+)?)$'
_ARTICLE_URL = r'^[<"]https?://(?<language>[a-z-]+)\.wikipedia\.org/wiki/(?<title>.+)(?:>|"[^"]*)$'
# Nothing or a comment, Turtle's full stop, or TSV's four columns.
_FINISHED_LINE = re.compile(r"^\s*(#|$)|[\t >]\.\s*$|^([^\t]*\t){3}[^\t]")
_ESCAPE = re.compile(r'\\u([0-9a-fA-F]{4})|\\(["\\])')

_subject, _object = pl.col("subject"), pl.col("object")


def is_yago(head: str) -> bool:
    return bool(_SIGNATURE.search(head))


def read_yago(file: InputFile, note: Note) -> Iterator[pl.DataFrame]:
    broken, first_broken = 0, None
    for first, block in file.line_blocks():
        lines = pl.Series("text", [block.decode()]).str.split("\n").explode(empty_as_null=False)
        statements = _statements(lines.to_frame().with_row_index("line", first))
        unreadable = statements.filter(~pl.col("whole"))["line"]
        last = first + len(lines) - 1
        if last in unreadable or not _FINISHED_LINE.search(lines[-1]):
            raise InputError(f"the file ends in the middle of line {last:,}. Download or copy it again.")
        broken += len(unreadable)
        first_broken = first_broken or unreadable.min()
        yield _facts(statements.filter("whole"))
    if broken:
        note(f"skipped {counted(broken, 'unreadable statement')}, the first on line {first_broken!s}")


def _statements(lines: pl.DataFrame) -> pl.DataFrame:
    statements = (
        _split(lines.lazy().filter(pl.col("text").str.contains_any(list(_RELATIONS))))
        .filter(_subject.ne_missing("sh:path"))  # The schema naming a predicate, not using it.
        .with_columns(
            _object.str.replace(r"\t.*", "").str.strip_chars_end(" \r.;"),
            relation=pl.col("predicate").replace_strict(_RELATIONS),
        )
        .with_columns(whole=_object.str.contains(_WHOLE_OBJECT))
        .collect(engine="streaming")
    )
    if statements["subject"].has_nulls():
        # YAGO 4.5's schema, alone, names a subject once and indents its statements below it.
        last_named = lines["text"].str.extract(rf"^({_NAME})").forward_fill()
        inherited = last_named.gather(statements["line"] - lines["line"][0])
        statements = statements.with_columns(_subject.fill_null(inherited))
    return statements.with_columns(pl.col("whole") & _subject.is_not_null())


def _split(lines: pl.LazyFrame) -> pl.LazyFrame:
    """Nearly every line splits at its tabs, which is much quicker than the pattern that reads the rest."""
    text, predicate = pl.col("text"), pl.col("predicate")
    terms = text.str.replace(r"^(?:<id_[^\t]*)?\t", "").str.splitn("\t", 3)
    split = lines.with_columns(terms.struct.rename_fields(["subject", "predicate", "object"]).struct.unnest())
    is_plain = predicate.is_in(list(_RELATIONS)) & _subject.str.contains(r"^[^ #][^ ]*$") & _object.is_not_null()
    marked = split.with_columns(plain=is_plain.fill_null(False)).collect(engine="streaming").lazy()
    others = marked.filter(~pl.col("plain")).select("line", text.str.extract_groups(_STATEMENT).struct.unnest())
    return pl.concat([marked.filter("plain").drop("text", "plain"), others.drop_nulls("predicate")])


def _facts(statements: pl.DataFrame) -> pl.DataFrame:
    # What is said of YAGO's own vocabulary, such as that something is a class, is no use.
    statements = statements.filter(~_object.str.contains(r"^(?:rdfs?|owl|sh):"))
    edges = (
        statements.filter(pl.col("relation").is_in(["type", "subclass", "same"]))
        .with_columns(_object.str.split(", "))
        .explode("object", empty_as_null=False)
    )
    same = edges.filter(relation="same").with_columns(
        _object.str.extract(r"^(?:wd:|<https?://www\.wikidata\.org/entity/)(Q\w+)")
    )
    no_wiki = pl.lit(None, pl.String).alias("wiki")
    return pl.concat(
        [
            edges.filter(pl.col("relation") != "same").select("relation", no_wiki, _node(_subject), _node(_object)),
            same.drop_nulls("object").select("relation", no_wiki, _node(_subject), _object),
            _titled("page", _pages_by_name(statements["subject"].unique())),
            _titled("page", _pages_by_url(statements.filter(relation="page"))),
            _titled("redirect", _redirects(statements.filter(relation="redirect"))),
        ]
    )


def _node(name: pl.Expr) -> pl.Expr:
    """`<Elvis>` in YAGO 2s and 3 abbreviates the same address as `yago:Elvis` in 4.5."""
    spelled = "yago:" + name.str.strip_prefix("<").str.strip_suffix(">")
    return pl.when(name.str.starts_with("<")).then(spelled).otherwise(name).alias(name.meta.output_name())


def _pages_by_name(subjects: pl.Series) -> pl.DataFrame:
    """YAGO 2s and 3 name an entity after its English page, or as `<de/Title>`. Other names start in lower case."""
    parts = _subject.str.extract_groups(r"^<(?:(?<language>[a-z]{2,3})/)?(?<title>[^a-z_].*)>$").struct.unnest()
    pages = subjects.to_frame().with_columns(parts).drop_nulls("title")
    return pages.with_columns(pl.col("language").fill_null("en"))


def _pages_by_url(statements: pl.DataFrame) -> pl.DataFrame:
    pages = statements.select("subject", _object.str.extract_groups(_ARTICLE_URL).struct.unnest()).drop_nulls()
    return pages.with_columns(_decoded(pages["title"], "%", unquote))


def _redirects(statements: pl.DataFrame) -> pl.DataFrame:
    parts = _object.str.extract_groups(r'^"(?<title>.+)"(?:@(?<language>[a-z-]+))?').struct.unnest()
    redirects = statements.select("subject", parts).drop_nulls("title")
    return redirects.with_columns(pl.col("language").replace(_LANGUAGES).fill_null("en"))


def _titled(relation: Relation, pages: pl.DataFrame) -> pl.DataFrame:
    titles = _decoded(pages["title"], "\\", lambda title: _ESCAPE.sub(_unescaped, title))
    return pages.select(
        relation=pl.lit(relation),
        wiki=pl.col("language").str.replace_all("-", "_", literal=True) + "wiki",
        subject=titles.str.replace_all("_", " ", literal=True),
        object=_node(_subject),
    )


def _decoded(titles: pl.Series, mark: str, decode: Callable[[str], str]) -> pl.Series:
    marked = titles.str.contains(mark, literal=True).arg_true()
    return titles.clone().scatter(marked, [decode(title) for title in titles.gather(marked)]) if len(marked) else titles


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1]
    # Half of a surrogate pair is not text.
    return escape[2] or (escape[0] if 0xD800 <= int(code, 16) <= 0xDFFF else chr(int(code, 16)))
