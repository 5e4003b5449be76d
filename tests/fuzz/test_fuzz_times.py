"""Times against the standard library's, and what is nearly a time."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone

import polars as pl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from wikiquake.errors import InputError
from wikiquake.model.edits import TIME
from wikiquake.model.times import parse_time, parse_times

DATES = ["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d %B %Y", "%b %d, %Y", "%a, %d %b %Y", "%d-%b-%Y"]
CLOCKS = ["%H:%M:%S", "%H:%M:%S.%f", "%I:%M:%S %p", "%H:%M"]
moments = st.integers(10**15, 4 * 10**15).map(lambda us: datetime.fromtimestamp(0, UTC) + timedelta(microseconds=us))


@st.composite
def spelt(draw):
    """A text and the time that it stands for."""
    moment = draw(moments)
    if not draw(st.integers(0, 3)):
        digits = draw(st.sampled_from([0, 3, 6, 9]))
        nanoseconds = (int(moment.replace(microsecond=0).timestamp()) * 10**6 + moment.microsecond) * 1000
        unsaid = timedelta(microseconds=moment.microsecond % 10 ** max(6 - digits, 0))
        return str(nanoseconds // 10 ** (9 - digits)), moment - unsaid
    zone = draw(st.sampled_from(["", " UTC", "%z", " %z"]))
    local = moment.astimezone(timezone(timedelta(minutes=15 * draw(st.integers(-48, 56)))) if "%" in zone else UTC)
    day, clock = draw(st.sampled_from(DATES)), draw(st.sampled_from(CLOCKS))
    form = draw(st.sampled_from([f"{day} {clock}{zone}", f"{clock}{zone}, {day}", f"%Y-%m-%dT{clock}{zone}"]))
    text = local.strftime(form)
    truth = datetime.strptime(text, form)  # noqa: DTZ007
    return text, truth if truth.tzinfo else truth.replace(tzinfo=UTC)


@st.composite
def spoilt(draw):
    text, _ = draw(spelt())
    for _ in range(draw(st.integers(1, 3))):
        at = draw(st.integers(0, len(text)))
        piece = draw(st.sampled_from(["", *"0169-+:./ TZ,٣\0ß", "60", "99", "9" * 20, "PM", "UTC", "Feb"]))
        text = text[:at] + piece + text[at + draw(st.integers(0, 4)) :]
    return text


@given(st.lists(spelt(), min_size=1, max_size=20))
def test_spellings_read_as_strptime_reads_them(cases):
    assert parse_times(pl.Series([text for text, _ in cases])).to_list() == [truth for _, truth in cases]


def last_of(*texts):
    with suppress(InputError):
        return parse_times(pl.Series(texts))[-1]
    return None


@given(spoilt())
@example("0000-01-01")
@example("2024-12-07 10:00:00.1234567")
@example("24-12-07 10:00:00")
@example("9999-12-31 23:59-05")
@example("+12024-12-07T00:00:00Z")
@example("2024-12-07 23:59:60")
def test_a_value_reads_alike_whatever_the_column_starts_with(text):
    """The first value chooses the fast path for the rest, which may also read a misshapen value of its format."""
    firsts = ["2024-12-07T00:00:00Z", "2024-12-07 00:00:00", "2024-12-07T00:00:00+01:00"]
    alone = last_of("junk", text)
    for first in firsts:
        time = last_of(first, text)
        assert time == alone or (alone is None and re.match(r"\W*\d{4}", text))


@pytest.mark.parametrize("moment", [datetime.min, datetime.max])  # noqa: DTZ901
def test_the_ends_of_the_calendar_suit_an_option_but_not_an_edit(moment):
    assert parse_time(moment) == moment.replace(tzinfo=UTC)
    assert last_of(moment) is last_of(moment.date()) is last_of(moment.isoformat()) is None
    with pytest.raises(InputError):
        parse_time(moment.isoformat() + ("+05:00" if moment.year == 1 else "-05:00"))


@pytest.mark.parametrize(
    "text",
    ["2024-12-07 14:05+99", "2024-12-07 14:05+05:75", "2024-12-07 14:05 AM", "2024-12-07 1٣:05", "2024-12-07 14:0٥"],
)
def test_an_impossible_clock_or_zone_is_no_time(text):
    assert parse_times(pl.Series([text])).item() is None


@given(st.lists(st.integers(-(2**63), 2**63 - 1), min_size=1), st.lists(st.floats(), min_size=1))
def test_any_number_is_null_or_a_time_that_python_holds(integers, floats):
    stamps = pl.Series(integers)
    for column in (stamps, pl.Series(floats), stamps.cast(TIME), stamps.cast(pl.Datetime("ms"))):
        assert all(time is None or time.tzinfo for time in parse_times(column).to_list())
