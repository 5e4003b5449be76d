import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from wikiquake._support.arrays import group_order, mix
from wikiquake.signals.windows import Visits, next_equal


@given(st.lists(st.sampled_from([1, 2, 3, 2**63, 2**63 + 1, 2**64 - 1])))
def test_group_order_is_a_stable_sort_even_when_hashes_nearly_collide(values):
    keys = np.array(values, dtype=np.uint64)
    assert group_order(keys).tolist() == np.argsort(keys, kind="stable").tolist()


@given(st.lists(st.tuples(st.integers(0, 40), st.integers(1, 3), st.integers(1, 5), st.booleans()), min_size=1))
def test_visits_agree_with_counting_each_window(rows):
    rows.sort(key=lambda row: row[0])
    at, page, editor, chosen = (np.array(column) for column in zip(*rows, strict=True))
    page, editor = page.astype(np.uint64), editor.astype(np.uint64)
    expected = [
        sum({who: flag for time, where, who, flag in rows[: n + 1] if where == here and time > now - 10}.values())
        for n, (now, here, _, _) in enumerate(rows)
    ]
    assert Visits(page, at, next_equal(mix(page, editor)), 10).count(chosen).tolist() == expected
