from datetime import UTC, date, datetime, timedelta, timezone

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wikiquake.errors import InputError
from wikiquake.model.times import parse_time, parse_times

MOMENT = datetime(2024, 12, 17, 14, 5, 9, tzinfo=UTC)


@pytest.mark.parametrize(
    "value",
    [
        "2024-12-17T14:05:09Z",
        " 2024-12-17 14:05:09 ",
        "2024-12-17 14:05:09.0",
        "2024-12-17 14:05:09 UTC",
        "2024-12-17T19:35:09+05:30",
        "2024-12-17 09:05:09-05",
        "2024/12/17 14:05:09",
        "17.12.2024 14:05:09",
        "12/17/24 14:05:09",
        "17.12.24 14:05:09",
        "12/17/2024 2:05:09 PM",
        "17-Dec-2024 14:05:09",
        "December 17th, 2024 at 2:05:09 pm",
        "Tue, 17 Dec 2024 14:05:09 GMT",
        "14:05:09, 17 December 2024 (UTC)",
        "20241217140509",
        "1734444309",
        "1734444309.0",
        "1734444309000",
        "1734444309000000",
        "1734444309000000000",
        MOMENT.replace(tzinfo=None),
        MOMENT.astimezone(timezone(timedelta(hours=-8))),
    ],
)
def test_spellings(value):
    assert parse_time(value) == MOMENT


@pytest.mark.parametrize("value", ["2024-12-07", "20241207", "7 Dec 2024", "7.12.2024", date(2024, 12, 7)])
def test_a_date_is_its_midnight(value):
    assert parse_time(value) == datetime(2024, 12, 7, tzinfo=UTC)


@pytest.mark.parametrize("text", ["", "soon", "2024-13-01", "2024-12-07 25:00", "01/02/2024", "42", "2.02412E+13"])
def test_what_is_not_one_time_is_refused(text):
    with pytest.raises(InputError, match="Write it like"):
        parse_time(text)


def test_the_whole_column_settles_the_order_of_day_and_month():
    assert parse_times(pl.Series(["01/02/2024", "13/02/2024"]))[0].month == 2
    assert parse_times(pl.Series(["01/02/2024", "01/13/2024"]))[0].month == 1
    with pytest.raises(InputError, match=r"'01/02/2024' is ambiguous.*--time-format"):
        parse_times(pl.Series(["01/02/2024 10:00", "03/02/2024 10:00"]))
    assert parse_times(pl.Series(["01/02/2024"]), "%d/%m/%Y")[0] == datetime(2024, 2, 1, tzinfo=UTC)


@pytest.mark.parametrize("dates", [["24-12-17 10:00"], ["17/12/24", "18/12/24"], ["13/02/2024"] * 9 + ["02/13/2024"]])
def test_dates_that_fit_several_orders_or_none_are_refused(dates):
    with pytest.raises(InputError, match=r"ambiguous.*--time-format"):
        parse_times(pl.Series(dates))


FORMATS = ["%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M:%S%z", "%Y%m%d%H%M%S", "%d.%m.%Y %H:%M:%S", "%b %d, %Y %I:%M:%S %p"]


@given(st.lists(st.tuples(st.integers(10**9, 4 * 10**9), st.sampled_from(FORMATS)), min_size=1))
def test_a_column_may_mix_spellings(cases):
    times = [datetime.fromtimestamp(seconds, UTC) for seconds, _ in cases]
    texts = [time.strftime(form) for time, (_, form) in zip(times, cases, strict=True)]
    assert parse_times(pl.Series([*texts, None, "junk"])).to_list() == [*times, None, None]
