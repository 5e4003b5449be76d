"""Numbers, flags, lists and hashes as tables spell them. A value that cannot be read becomes null."""

from collections.abc import Sequence
from typing import get_args
from urllib.parse import unquote

import msgspec
import polars as pl

from wikiquake.model.claims import ASSERTION, KINDS, Assertion, Basis

_TRUE = ("true", "t", "yes", "y", "1", "1.0", "on", "wahr", "vrai", "verdadero")
_FALSE = ("false", "f", "no", "n", "0", "0.0", "off", "falsch", "faux", "falso")
_FLAGS = dict.fromkeys(_TRUE, True) | dict.fromkeys(_FALSE, False)
_MISSING = ("", "-", "na", "n/a", "#n/a", "<na>", "nan", "nat", "none", "null", "\\n")
_NO_NAME = ("", "NA", "N/A", "NULL", "null", "None", "nan", "NaN", "\\N")
_BASE36_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"
_BASE36_SHA1_LENGTH = 31
_HEX_SHA1_LENGTH = 40
_LARGEST_EXACT_POWER = 10**6
_TEXTS = pl.List(pl.String)


def is_missing(values: pl.Series) -> pl.Series:
    """Whether each value says "unknown". Not for titles, users and comments, where "NA" is text."""
    if values.dtype.is_nested():
        return values.is_null()
    return values.cast(pl.String).str.strip_chars().str.to_lowercase().is_in(_MISSING).fill_null(True)


def integers(values: pl.Series) -> pl.Series:
    numbers = values.cast(pl.Int64, strict=False)
    if values.dtype.is_float():
        return numbers.set(numbers != values, None)
    if numbers.null_count() == values.null_count():
        return numbers
    texts = values.cast(pl.String).str.strip_chars().str.replace("−", "-", literal=True)
    # Twelve or twelve thousand.
    texts = texts.set(texts.str.contains(r"^[-+]?[1-9]\d{0,2}\.000$").fill_null(False), None)
    marks = r"[,'’\s.]"
    is_grouped = texts.str.contains(rf"^[-+]?[1-9]\d{{0,2}}({marks}\d{{3}})+([.,]00?)?$").fill_null(False)
    ungrouped = texts.str.replace(r"[.,]00?$", "").str.replace_all(marks, "")
    numbers = ungrouped.zip_with(is_grouped, texts.str.replace(r"[.,]0*$", "")).cast(pl.Int64, strict=False)
    # R writes 100000 as 1e+05. From seven digits on, a spreadsheet may have rounded an id that way.
    powers = integers(texts.cast(pl.Float64, strict=False))
    return numbers.fill_null(powers.set(powers.abs().fill_null(0) > _LARGEST_EXACT_POWER, None))


def flags(values: pl.Series) -> pl.Series:
    if values.dtype == pl.Boolean:
        return values
    texts = values.cast(pl.String)
    is_true = texts == "true"
    if (is_true | (texts == "false")).all():
        return is_true
    spellings = texts.drop_nulls().unique()
    meanings = pl.Series([_FLAGS.get(text.strip().lower()) for text in spellings], dtype=pl.Boolean)
    return texts.replace_strict(spellings, meanings, default=None)


def tags(values: pl.Series) -> pl.Series:
    """A list, or its text in any notation: tags hold no commas, brackets or quotes."""
    if values.dtype.is_nested():
        return values.cast(_TEXTS)
    return values.cast(pl.String).str.extract_all(r"""[^\[\]'",|;\s]([^\[\]'",|;]*[^\[\]'",|;\s])?""")


def lists(values: pl.Series) -> pl.Series:
    """A list, a JSON array, or items separated by "|", which no title contains."""
    if values.dtype.is_nested():
        return values.cast(_TEXTS)
    text = pl.first().cast(pl.String)
    is_json = text.str.contains(r'^\[\s*("([^"\\]|\\.)*"\s*(,\s*"([^"\\]|\\.)*"\s*)*)?\]$')
    separated = pl.when(~text.str.starts_with("[")).then(text.str.extract_all(r"[^|]+"))
    return (
        values.to_frame().select(pl.when(is_json).then(text).str.json_decode(_TEXTS).fill_null(separated)).to_series()
    )


def assertion_lists(cells: Sequence[Sequence[Assertion] | None]) -> pl.Series:
    """Polars is slow to build a list from Python, so the empty one, which nearly all are, is built once."""
    lists: list[list[dict[str, object]]] = [[]]
    places = []
    for cell in cells:
        if cell:
            lists.append([msgspec.structs.asdict(claim) | {"sources": list(claim.sources)} for claim in cell])
        places.append(None if cell is None else len(lists) - 1 if cell else 0)
    return pl.Series("claims", lists, pl.List(ASSERTION)).gather(pl.Series(places, dtype=pl.UInt32))


def _decoded_assertions(text: str | None) -> list[Assertion] | None:
    try:
        return None if text is None else msgspec.json.decode(text, type=list[Assertion])
    except (msgspec.DecodeError, RecursionError):
        return None


def assertions(values: pl.Series) -> pl.Series:
    """Claims as the edit table holds them, or in JSON. Another program's column of that name is unreadable."""
    if values.dtype == pl.String:
        # pandas makes a time of every date.
        texts = values.str.replace_all(r'("date": ?"[-\d]{10})[T ]00:00:00[.\dZ]*"', '$1"')
        return assertion_lists(list(map(_decoded_assertions, texts)))
    claims = values.cast(pl.List(ASSERTION))
    field = pl.element().struct.field
    is_ours = field("key").is_not_null() & field("basis").is_in(get_args(Basis)) & field("sources").is_not_null()
    is_ours &= field("kind").is_in(KINDS).fill_null(True) & (field("sources").list.count_matches(None) == 0)
    whole = claims.list.eval(is_ours.fill_null(False)).list.all()
    return claims if whole.all() else pl.select(pl.when(whole).then(claims)).to_series()


def texts(values: pl.Series) -> pl.Series:
    """Empty text is null, as it must be in CSV, so that every format gives the same table."""
    cells = hashes(values) if values.name == "sha1" else values.cast(pl.String)
    if cells.str.starts_with("\t").any():
        # Quarry's guard against a spreadsheet's formulas.
        cells = cells.str.replace(r"^\t([-+=@])", "$1")
    if cells.name == "user" and (cells.str.starts_with(" ") | cells.str.ends_with(" ")).any():
        cells = cells.str.strip_chars()
    is_empty = cells.is_in(_NO_NAME) if cells.name in ("sha1", "item", "ip") else cells == ""
    return cells.set(is_empty, None) if is_empty.any() else cells


def percent_decoded(names: pl.Series) -> pl.Series:
    """MediaWiki allows no %XX in a title or a user's name, so one that has it is URL-encoded."""
    encoded = names.filter(names.str.contains("%[0-9A-Fa-f]{2}")).unique()
    return names.replace(encoded, [unquote(name) for name in encoded]) if len(encoded) else names


def hashes(values: pl.Series) -> pl.Series:
    """SHA-1 hashes in base 36, as dumps and streams spell them. The API's are hexadecimal."""
    texts = values.cast(pl.String)
    candidates = texts.filter(texts.str.len_bytes() == _HEX_SHA1_LENGTH)
    hexadecimal = candidates.filter(candidates.str.contains("^[0-9a-fA-F]+$")).unique()
    return texts.replace(hexadecimal, [_base36(text) for text in hexadecimal]) if len(hexadecimal) else texts


def _base36(hexadecimal: str) -> str:
    number, digits = int(hexadecimal, 16), ""
    for _ in range(_BASE36_SHA1_LENGTH):
        number, digit = divmod(number, 36)
        digits = _BASE36_DIGITS[digit] + digits
    return digits
