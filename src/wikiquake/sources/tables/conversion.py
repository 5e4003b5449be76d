"""From a table as its author wrote it to the edit table. Every format ends here."""

from collections.abc import Callable

import polars as pl

from wikiquake.errors import InputError
from wikiquake.model.edits import SCHEMA, TIME, conform
from wikiquake.model.times import parse_times
from wikiquake.model.wikis import database_name
from wikiquake.sources.options import ReadOptions
from wikiquake.sources.problems import InputProblems
from wikiquake.sources.tables import values
from wikiquake.sources.tables.columns import require
from wikiquake.titles import TitleRules, normalise_titles

NOT_EDITS = ("log", "categorize", "external")
"""The types of recent change that are no edit."""
UNKNOWN_TYPE = "row of an unknown change type"
_EXPECTED = {
    "timestamp": "a time in a known spelling (give yours with --time-format)",
    "title": "a legal page title",
    "namespace": "a namespace",
}
_DAY_AND_MONTH = r"\b\d\d?[-/.] ?\d\d?[-/.] ?\d\d"
_EXPECTED_BY_TYPE = {pl.Boolean(): "true or false", pl.Int64(): "a whole number", TIME: "a time"}


def to_edit_table(
    raw: pl.DataFrame,
    options: ReadOptions,
    problems: InputProblems,
    position: Callable[[int], int] = lambda row: row + 1,
    *,
    prefixed: bool | None = None,
) -> pl.DataFrame:
    """The well-formed edits of `raw`. The others go to `problems`, at the `position` of their row in the file."""
    found = require(raw.columns, options.columns)
    given = pl.DataFrame({ours: raw[theirs] for ours, theirs in found.items()})
    if "date" in given.columns:
        time = pl.col("timestamp").cast(pl.String)
        is_clock = time.str.contains(r"^\s*\d\d?:")
        given = given.with_columns(timestamp=pl.when(is_clock).then(pl.format("{} {}", "date", time)).otherwise(time))
    edits = pl.DataFrame([_convert(column, options) for column in given if column.name != "date"])
    edits = normalise_titles(_complete(edits, given, options), prefixed=prefixed)

    unreadable = {name: edits[name].is_null() for name in ("timestamp", "title") if edits[name].has_nulls()}
    for name in given.columns:
        column = edits.get_column("known_namespace" if name == "namespace" else name, default=given[name])
        if name not in unreadable and column.dtype != pl.String and column.null_count() > given[name].null_count():
            unreadable[name] = column.is_null() & ~values.is_missing(given[name])
    is_edit = ~edits["type"].is_in(NOT_EDITS).fill_null(False) if "type" in edits.columns else None
    if unreadable:
        is_bad = pl.DataFrame(unreadable).select(pl.any_horizontal(pl.all())).to_series()
        bad_rows = (is_bad if is_edit is None else is_bad & is_edit).arg_true()
        bad_rows = bad_rows.filter(~_is_filler(raw[bad_rows], found))
        if len(bad_rows):
            row = bad_rows[0]
            name = next(name for name, mask in unreadable.items() if mask[row])
            problems.add(position(row), _describe(name, found[name], given[name][row], options), len(bad_rows))
        is_edit = ~is_bad if is_edit is None else is_edit & ~is_bad
    return conform(edits if is_edit is None else edits.filter(is_edit))


def must_be_read_whole(first_rows: pl.DataFrame, options: ReadOptions) -> bool:
    """Whether the dates are like 07/12/2024, so that only the whole column tells which number is the day."""
    found = require(first_rows.columns, options.columns)
    times = first_rows[found.get("date", found["timestamp"])]
    return not options.time_format and times.dtype == pl.String and times.str.contains(_DAY_AND_MONTH).any()


def _convert(column: pl.Series, options: ReadOptions) -> pl.Series:
    name, dtype = column.name, SCHEMA.get(column.name, pl.String)
    try:
        if dtype == TIME:
            converted = parse_times(column, options.time_format)
        elif dtype.is_integer() or name == "old_size":
            converted = values.integers(column)
        elif dtype == pl.Boolean:
            converted = values.flags(column)
        elif dtype.is_nested():
            converted = values.tags(column) if name == "tags" else values.lists(column)
        else:
            converted = _text(values.hashes(column) if name == "sha1" else column.cast(pl.String))
    except (pl.exceptions.PolarsError, TypeError) as error:
        raise InputError(
            f"the column for {name!r} holds {column.dtype} values that cannot be read as {dtype}. "
            f"Convert it, or name another with --column {name}=NAME."
        ) from error
    return converted.alias(name)


def _text(texts: pl.Series) -> pl.Series:
    """Empty text is null, as it must be in CSV, so that every format gives the same table."""
    if texts.name == "user" and (texts.str.starts_with(" ") | texts.str.ends_with(" ")).any():
        texts = texts.str.strip_chars()
    is_empty = texts == ""
    if texts.name in ("sha1", "item"):
        is_empty = texts.is_in(("", "NA", "N/A", "NULL", "null", "None", "nan", "NaN", "\\N"))
    return texts.set(is_empty, None) if is_empty.any() else texts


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
    expected = _EXPECTED.get(name) or _EXPECTED_BY_TYPE.get(SCHEMA.get(name, pl.Int64()), "a list")
    if name == "timestamp" and options.time_format:
        expected = f"a time in the --time-format {options.time_format!r}"
    return f"{their_name} {str(value)[:80]!r} is not {expected}"
