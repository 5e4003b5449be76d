"""The spellings of a time that tables and options may use. A time without a zone is UTC."""

import re
from datetime import date, datetime
from typing import cast

import polars as pl

from wikiquake.errors import InputError
from wikiquake.model.edits import TIME

# A column written by a program is in one of these throughout, and needs one pass.
_MACHINE_FORMATS = ("%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M:%S", "%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.f", "%+")
_CLOCK = (
    r"(?:T|\b)(?<hour>[01]?\d|2[0-3]):(?<minute>[0-5]\d)(?::(?<second>(?:[0-5]\d|60)(?:[.,]\d+)?))?\s*(?<half>[AP]M)?"
    r"\s*(?:Z|\(?(?:UTC|GMT)\)?)?\s*(?:(?<sign>[+-])(?<zone_hours>\d\d?):?(?<zone_minutes>\d\d)?)?"
)
_WEEKDAY_OR_UTC = r"\b(MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*|\(?\b(UTC|GMT|AT)\b\)?"
_NUMERIC_DATE = r"^(?<a>\d\d?)(?<mark>[-/.]) ?(?<b>\d\d?)[-/.] ?(?<c>\d{4}|\d\d)$"
_PLAIN_DATES = (
    (r"^\d{4} \d", "%Y %m %d"),
    (r"^\d\d? [A-Z]+ \d{4}$", "%d %B %Y"),
    (r"^\d\d? [A-Z]+ \d\d$", "%d %B %y"),
    (r"^[A-Z]+ \d\d? \d{4}$", "%B %d %Y"),
)
# Between 1973 and 2128 the units of an epoch time and MediaWiki's 14 digits differ in magnitude.
_EPOCH_SECONDS = (10**8, 5 * 10**9)
_DIGIT_FORMATS = {8: "%Y%m%d", 14: "%Y%m%d%H%M%S"}
# An edit's year is 1000 to 9998. An earlier one is usually "24" misread by %Y, and 9999 leaves no room for arithmetic.
_FIRST_SECOND, LAST_SECOND = -30_610_224_000, 253_370_764_799
# The years 1 to 9999, which people write in options for "always".
_PYTHON_SECONDS = (-62_135_596_800, 253_402_300_799)
_UNITS_PER_SECOND = {"ms": 10**3, "us": 10**6, "ns": 10**9}
_MAX_BYTES = 100


def parse_time(value: str | datetime | date) -> datetime:
    """One time, such as the value of `--from`, in UTC."""
    text = value if isinstance(value, str) else value.isoformat()
    try:
        parsed: datetime | None = _possible(_parse_texts(pl.Series([text])), *_PYTHON_SECONDS).item()
    except InputError:
        parsed = None
    if parsed is None:
        raise InputError(f"{text!r} is no time, or is ambiguous. Write it like 2024-12-07 or 2024-12-07T14:30:00Z.")
    return parsed


def is_time(text: str) -> bool:
    """Whether the text spells a time, if only an ambiguous one."""
    try:
        return bool(re.search(r"\d", text) and _parse_any(pl.Series([text])).count())
    except InputError:
        return True


def parse_times(values: pl.Series, time_format: str | None = None) -> pl.Series:
    """UTC times, null where a value is not a time. Refuses dates whose order is ambiguous."""
    if values.dtype in (pl.Datetime, pl.Date):
        return _possible(values).cast(TIME)
    if time_format is not None:
        try:
            return _parse_as(values.cast(pl.String).str.strip_chars(), time_format)
        except pl.exceptions.PolarsError as error:
            raise InputError(f"--time-format {time_format!r} is not a usable strftime format.") from error
    if values.dtype.is_numeric():
        numbers = values.cast(pl.Int64 if values.dtype.is_integer() else pl.Float64, strict=False)
        return _possible(_parse_numbers(numbers))
    return _possible(_parse_texts(values.cast(pl.String)))


def _parse_texts(texts: pl.Series) -> pl.Series:
    usual_format = machine_format(texts)
    if usual_format is None:
        return _parse_any(texts)
    times = _parse_as(texts, usual_format)
    if times.null_count() == texts.null_count():
        return times
    others = times.is_null().arg_true()
    return times.scatter(others, _parse_any(texts.gather(others)))


def machine_format(texts: pl.Series) -> str | None:
    """The strftime format of a column's first time, if a program wrote it."""
    first = texts.head(100).drop_nulls().head(1)
    if not first.str.contains(r"^\d{4}-").all():
        return None
    return next((form for form in _MACHINE_FORMATS if _parse_as(first, form).count()), None)


def _parse_as(texts: pl.Series, time_format: str) -> pl.Series:
    return _possible(texts.str.to_datetime(time_format, time_unit="us", time_zone="UTC", strict=False, cache=False))


def _possible(times: pl.Series, first_second: int = _FIRST_SECOND, last_second: int = LAST_SECOND) -> pl.Series:
    """Null for times in impossible years."""
    dtype, ticks = times.dtype, times.to_physical()
    scale = _UNITS_PER_SECOND[dtype.time_unit] if isinstance(dtype, pl.Datetime) else 1 / 86_400
    low, high = round(first_second * scale), round((last_second + 1) * scale) - 1
    if not ticks.count() or (low <= cast("int", ticks.min()) and cast("int", ticks.max()) <= high):
        return times
    return times.set(~ticks.is_between(low, high), None)


def _parse_any(texts: pl.Series) -> pl.Series:
    texts = texts.str.strip_chars()
    # Not 2.02412E+13: a spreadsheet has rounded the time away.
    is_number = texts.str.contains(r"^\d+(\.\d+)?$")
    numbers = texts.set(~is_number, None)
    times = _parse_numbers(numbers.cast(pl.Int64, strict=False))
    if times.null_count() > numbers.null_count():
        times = times.zip_with(times.is_not_null(), _parse_numbers(numbers.cast(pl.Float64, strict=False)))
    # The patterns' \d also matches other scripts' digits, which would then count as 0.
    is_written = ~is_number & (texts.str.len_bytes() <= _MAX_BYTES) & ~texts.str.contains(r"[\d--0-9]")
    written = is_written.arg_true()
    return times.scatter(written, _parse_written(texts.gather(written))) if len(written) else times


def _parse_numbers(numbers: pl.Series) -> pl.Series:
    number = pl.first()
    low, high = _EPOCH_SECONDS
    readings = []
    for units in (1, *_UNITS_PER_SECOND.values()):
        # Whole numbers stay whole: a float cannot hold nanoseconds.
        microseconds = number * (10**6 // units) if units <= 10**6 else number // 1000
        fitting = pl.when(number.is_between(low * units, high * units)).then(microseconds)
        readings.append(fitting.round().cast(pl.Int64, strict=False).cast(TIME))
    for digits, form in _DIGIT_FORMATS.items():
        text = pl.when(number.is_between(10 ** (digits - 1), 10**digits - 1)).then(number).cast(pl.Int64)
        readings.append(text.cast(pl.String).str.to_datetime(form, time_unit="us", time_zone="UTC", strict=False))
    return numbers.to_frame().select(pl.coalesce(readings)).to_series()


def _parse_written(texts: pl.Series) -> pl.Series:
    """A date with a clock time before, after or inside it."""
    texts = texts.str.to_uppercase()
    dates = texts.str.replace(_CLOCK, " ").str.replace_all(_WEEKDAY_OR_UTC, "").str.strip_chars(" ,")
    clock = texts.str.extract_groups(_CLOCK).struct.unnest()

    def part(name: str) -> pl.Expr:
        return pl.col(name).str.replace(",", ".").cast(pl.Float64, strict=False).fill_null(0)

    half = pl.col("half")
    hour = pl.when(half.is_null()).then(part("hour")).otherwise(part("hour") % 12 + 12 * (half == "PM").cast(pl.Int8))
    zone = (part("zone_hours") * 60 + part("zone_minutes")) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    seconds = (hour * 60 + part("minute") - zone) * 60 + part("second")
    is_possible = (
        (part("zone_hours") < 24) & (part("zone_minutes") < 60) & ~(half.eq_missing("AM") & (part("hour") > 12))
    )
    distinct = dates.unique(maintain_order=True)
    days = dates.replace_strict(distinct, _parse_dates(distinct)).cast(TIME)
    # Nanoseconds are cut off, as in the machine formats. The addend outweighs a float's error.
    since_midnight = pl.when(is_possible).then(seconds * 1e6 + 1e-4).floor().cast(pl.Int64).cast(pl.Duration("us"))
    return days + clock.select(since_midnight).to_series()


def _parse_dates(dates: pl.Series) -> pl.Series:
    words = pl.first().str.replace(r"(\d)(ST|ND|RD|TH)\b", "$1").str.replace_all(r"[-/.,\s]+", " ")
    readings = [
        pl.when(words.str.contains(shape)).then(words).str.to_date(form, strict=False) for shape, form in _PLAIN_DATES
    ]
    return dates.to_frame().select(pl.coalesce(*readings, _parse_numeric_dates(dates))).to_series()


def _parse_numeric_dates(dates: pl.Series) -> pl.Series:
    """Dates such as 07/12/2024 or 24-12-07, in the one order that fits the whole column. Dots mean day first."""
    parts = dates.str.extract_groups(_NUMERIC_DATE).struct.unnest()
    day_first, month_first, year_first = (
        pl.format("{} {} {}", pl.col(year).str.replace(r"^(\d\d)$", "20${1}"), month, day)
        .str.extract(r"^(\d{4} \d+ \d\d?)$")
        .str.to_date("%Y %m %d", strict=False)
        for year, month, day in (("c", "b", "a"), ("c", "a", "b"), ("a", "b", "c"))
    )
    orders = (pl.when(mark=".").then(day_first).otherwise(order) for order in (day_first, month_first, year_first))
    readings = parts.select(order.alias(str(number)) for number, order in enumerate(orders))
    any_reading = readings.select(pl.coalesce(pl.all())).to_series()
    fitting = [reading for reading in readings if reading.count() == any_reading.count()]
    if fitting and all(reading.equals(fitting[0]) for reading in fitting):
        return fitting[0]
    doubtful = next(differs for each in fitting or readings if (differs := each.ne_missing(any_reading)).any())
    raise InputError(
        f"the date {dates.filter(doubtful)[0]!r} is ambiguous: the column does not settle the order of day, month and "
        "year. Give it with --time-format, such as '%d/%m/%Y %H:%M:%S', '%m/%d/%Y %H:%M:%S' or '%y-%m-%d %H:%M'."
    )
