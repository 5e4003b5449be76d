"""From a table as its author wrote it to the edit table. Every format ends here."""

from collections.abc import Callable

import polars as pl

from wikiquake.errors import InputError
from wikiquake.model.edits import REQUIRED, SCHEMA, TIME, conform
from wikiquake.model.times import parse_times
from wikiquake.model.wikis import database_name
from wikiquake.sources.options import CHANGED_LINES, ReadOptions
from wikiquake.sources.problems import InputProblems
from wikiquake.sources.tables import values
from wikiquake.sources.tables.claims import with_claims
from wikiquake.sources.tables.columns import require
from wikiquake.titles import TitleRules, normalise_titles

NOT_EDITS = ("log", "categorize", "external")
"""The types of recent change that are no edit."""
# The codes of `rc_type` and `rc_source` in MediaWiki's database.
_RC_TYPES = {"0": "edit", "1": "new", "3": "log", "5": "external", "6": "categorize", "wb": "external"}
_RC_TYPES |= {f"mw.{name}": name for name in _RC_TYPES.values()}
UNKNOWN_TYPE = "row of an unknown change type"
# A row with one of these wrong is malformed. Any other cell that cannot be read is unknown.
_EXPECTED = {
    "timestamp": "a time in a known spelling (give yours with --time-format)",
    "title": "a legal page title",
    "namespace": "a namespace",
}
_DAY_AND_MONTH = r"\b\d\d?[-/.] ?\d\d?[-/.] ?\d\d"


def to_edit_table(
    raw: pl.DataFrame,
    options: ReadOptions,
    problems: InputProblems,
    position: Callable[[int], int] = lambda row: row + 1,
    *,
    prefixed: bool | None = None,
) -> pl.DataFrame:
    """The well-formed edits of `raw`. The others go to `problems`, at the `position` of their row in the file."""
    found = require(raw.columns, options.columns, str(raw.select(pl.col(pl.String)).head(1).rows()))
    lines = [raw[found.pop(name)].alias(name) for name in CHANGED_LINES if name in found]
    lines = [column for column in lines if column.dtype == pl.String and options.claims]
    given = _given(raw, found)
    edits = _complete(pl.DataFrame([_convert(column, options) for column in given]), given, options)
    edits = _table_titles(edits, found["title"]) if prefixed is None else normalise_titles(edits, prefixed=prefixed)
    edits = with_claims(edits.with_columns(lines)) if lines else edits

    unreadable = {name: edits[name].is_null() for name in ("timestamp", "title") if edits[name].has_nulls()}
    for name in given.columns:
        column = edits["known_namespace" if name == "namespace" else name]
        is_text = column.dtype == pl.String and name != "rc_type" and not given[name].dtype.is_nested()
        if name not in unreadable and not is_text and column.null_count() > given[name].null_count():
            unreadable[name] = column.is_null() & ~values.is_missing(given[name])
    if not unreadable and "type" not in edits.columns:
        return conform(edits)
    is_edit = ~edits.get_column("type", default=edits["wiki"]).str.to_lowercase().is_in(NOT_EDITS).fill_null(False)
    # In this order, a row that is dropped has no cells counted.
    for name in sorted(unreadable, key=lambda name: name not in (*_EXPECTED, "rc_type")):
        rows = (unreadable[name] & is_edit).arg_true()
        if name in (*_EXPECTED, "rc_type"):
            is_edit &= ~unreadable[name]
        if not len(rows := rows.filter(~_is_filler(raw[rows], found))):
            continue
        value, theirs = given[name][rows[0]], found.get(name, name)
        if name in _EXPECTED:
            problems.add(position(rows[0]), _describe(name, theirs, value, options), len(rows))
        else:
            what = UNKNOWN_TYPE if name == "rc_type" else f"cell of {theirs[:40]!r} that could not be read"
            problems.leave_out(what, len(rows), position(rows[0]), value)
    return conform(edits.filter(is_edit))


def must_be_read_whole(rows: pl.DataFrame, options: ReadOptions) -> bool:
    """Whether the dates are like 07/12/2024, so that only the whole column tells which number is the day."""
    found = require(rows.columns, options.columns)
    times = rows[found.get("date", found["timestamp"])]
    return not options.time_format and times.dtype == pl.String and times.str.contains(_DAY_AND_MONTH).any()


def _given(raw: pl.DataFrame, found: dict[str, str]) -> pl.DataFrame:
    """The columns under our names, with a date joined to its clock and pandas' {'old': 1, 'new': 2} taken apart."""
    given = {ours: raw[theirs] for ours, theirs in found.items()}
    if (date := given.pop("date", None)) is not None:
        time = given["timestamp"].cast(pl.String)
        given["timestamp"] = (date.cast(pl.String) + " " + time).zip_with(time.str.contains(r"^\s*\d\d?:"), time)
    for name, new, old in (("size", "size", "old_size"), ("revision", "rev_id", "parent_id")):
        if (pairs := given.get(name)) is not None and pairs.dtype == pl.String and pairs.str.starts_with("{").any():
            given.setdefault(old, pairs.str.extract(r"old\W: ?(\d+)"))
            given[new] = pairs.str.extract(r"new\W: ?(\d+)").fill_null(given.get(new, pairs.clear(len(pairs))))
    return pl.DataFrame(given)


def _convert(column: pl.Series, options: ReadOptions) -> pl.Series:
    name, dtype = column.name, pl.Int64() if column.name == "old_size" else SCHEMA.get(column.name, pl.String())
    try:
        if dtype == TIME:
            converted = parse_times(column, options.time_format)
        elif dtype.is_integer():
            converted = values.integers(column)
        elif dtype == pl.Boolean:
            converted = values.flags(column)
        elif name == "claims":
            converted = values.assertions(column)
        elif dtype.is_nested():
            converted = values.tags(column) if name == "tags" else values.lists(column)
        else:
            converted = values.texts(column)
    except (pl.exceptions.PolarsError, TypeError) as error:
        if name in REQUIRED:
            raise InputError(f"the {name} cannot be {column.dtype}. Name another with --column {name}=NAME.") from error
        converted = pl.Series(dtype=dtype).clear(len(column))
    return (converted.replace_strict(_RC_TYPES, default=None) if name == "rc_type" else converted).alias(name)


def _table_titles(edits: pl.DataFrame, their_name: str) -> pl.DataFrame:
    """A table's titles may lack their namespace's prefix. Each row tells for itself whether its colon ends one."""
    edits = edits.with_columns(values.percent_decoded(edits[name]) for name in ("title", "user"))
    # MediaWiki's database holds no prefixes. From 100 on, a wiki names its own namespaces.
    is_bare = (pl.col("namespace") < 100) & (their_name in ("page_title", "rc_title"))
    outside = edits.lazy().select("wiki", "namespace", "title").with_row_index().filter(pl.col("namespace") > 0)
    bare = outside.collect().filter(is_bare | ~pl.col("title").str.contains(r"^[^:\d/]+:[^ _]"))
    if bare.height:
        edits = edits.with_columns(
            edits["title"].scatter(bare["index"], normalise_titles(bare, prefixed=False)["title"])
        )
    return normalise_titles(edits, prefixed=True)


def _complete(edits: pl.DataFrame, given: pl.DataFrame, options: ReadOptions) -> pl.DataFrame:
    """Add what the other columns imply."""
    absent = {"wiki": pl.lit(options.default_wiki), "namespace": pl.lit(None, pl.Int64)}
    edits = edits.with_columns(**{name: value for name, value in absent.items() if name not in edits.columns})
    wikis = edits["wiki"].fill_null(options.default_wiki)
    spellings = wikis.head(1) if wikis.is_empty() or (wikis == wikis[0]).all() else wikis.unique()
    renamed = {wiki: name for wiki in spellings if (name := database_name(wiki) or options.default_wiki) != wiki}
    edits = edits.with_columns(wikis.replace(renamed) if renamed else wikis)

    namespaces = edits["namespace"].cast(pl.Int32, strict=False)
    if "namespace" in given.columns and namespaces.null_count() > given["namespace"].null_count():
        named = edits.select("wiki", name=given["namespace"].cast(pl.String))
        numbers = named.drop_nulls().unique()
        lookups = [TitleRules.for_wiki(wiki).namespace_number(name) for wiki, name in numbers.iter_rows()]
        numbers = numbers.with_columns(number=pl.Series(lookups, dtype=pl.Int32))
        namespaces = namespaces.fill_null(
            named.join(numbers, ["wiki", "name"], "left", maintain_order="left")["number"]
        )
    edits = edits.with_columns(namespace=namespaces, known_namespace=namespaces)

    if "ip" in edits.columns:
        edits = edits.with_columns(user=pl.coalesce("user", "ip"))
    if "rc_type" in edits.columns:
        edits = edits.with_columns(type="rc_type")
    if "type" in edits.columns and "new" not in edits.columns:
        edits = edits.with_columns(new=pl.col("type").replace_strict({"new": True, "edit": False}, default=None))
    if {"size", "old_size"} <= set(edits.columns) and "delta" not in edits.columns:
        before = pl.when("new").then(0).otherwise("old_size") if "new" in edits.columns else pl.col("old_size")
        edits = edits.with_columns(delta=pl.col("size") - before)
    return edits


def _is_filler(rows: pl.DataFrame, found: dict[str, str]) -> pl.Series:
    """Empty rows, and the header again where files were concatenated."""
    texts = {column.name: column.cast(pl.String).str.strip_chars() for column in rows if not column.dtype.is_nested()}
    is_empty = pl.all_horizontal(pl.all().fill_null("") == "")
    is_header = pl.col(found["title"]).eq_missing(found["title"].strip()) & pl.col(found["user"]).eq_missing(
        found["user"].strip()
    )
    return pl.DataFrame(texts).select(is_empty | is_header).to_series()


def _describe(name: str, their_name: str, value: object, options: ReadOptions) -> str:
    if value is None:
        return f"{their_name} is empty"
    expected = _EXPECTED[name]
    if name == "timestamp" and options.time_format:
        expected = f"a time in the --time-format {options.time_format!r}"
    return f"{their_name} {str(value)[:80]!r} is not {expected}"
