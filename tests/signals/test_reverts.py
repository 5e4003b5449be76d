import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import at, edit, table

from wikiquake.signals.marks import mark
from wikiquake.signals.reverts import NEVER, REVERT_DEPTH


def fates(*rows):
    """One letter an edit: R reverts, X was reverted, B both, and a dot stands."""
    marked = mark(None, table(edit(minute, "Flood", user, **columns) for minute, (user, columns) in enumerate(rows)))
    return "".join(".XRB"[2 * revert + (undone < NEVER)] for revert, undone in marked["revert", "reverted_at"].rows())


def by(user, **columns):
    return user, columns


@pytest.mark.parametrize(
    "evidence",
    [
        {"tags": ["mw-rollback"]},
        {"tags": ["visualeditor", "mw-undo"]},
        {"comment": "Reverted 1 edit"},
        {"comment": "/* Toll */ rv, no source"},
        {"comment": "Änderung 12 rückgängig gemacht"},
        {"comment": "Kumottu [[Toiminnot:Muokkaukset/Bo|Bo]] ([[Keskustelu käyttäjästä:Bo|keskustelu]])"},
    ],
)
def test_an_announced_revert_undoes_the_edit_before(evidence):
    assert fates(by("Ann"), by("Bo"), by("Cy", **evidence)) == ".XR"


@pytest.mark.parametrize("columns", [{"tags": ["mw-reverted"]}, {"comment": "added the RV park"}])
def test_what_is_no_revert(columns):
    assert fates(by("Ann"), by("Bo"), by("Cy", **columns)) == "..."


def test_a_size_reversal_undoes_one_editors_run():
    assert fates(by("Ann", delta=9), by("Bo", delta=40), by("Bo", delta=-5), by("Cy", delta=-35)) == ".XXR"


def test_sizes_that_cancel_by_chance_are_no_revert():
    assert fates(by("Ann", delta=1), by("Bo", delta=-1)) == ".."
    assert fates(by("Ann", delta=40), by("Ann", delta=-40)) == ".."
    assert fates(by("Ann", delta=30), by("Bo", delta=10), by("Cy", delta=-40)) == "..."
    assert fates(by("Ann", sha1="a"), by("Bo", delta=9, sha1="b"), by("Cy", delta=-9, sha1="c")) == "..."


def test_an_announced_revert_reaches_as_far_as_its_size_says():
    assert (
        fates(by("Ann", delta=7), by("Bo", delta=30), by("Cy", delta=10), by("Di", delta=-40, comment="rvv")) == ".XXR"
    )
    assert fates(by("Ann", delta=50), by("Bo", delta=8, comment="Undid revision 1")) == ".R"


@pytest.mark.parametrize(
    ("clean_up", "expected"),
    [
        ({"delta": -1000}, "X" * 20 + "R"),
        ({"delta": -979, "comment": "Reverted and protected"}, "X" * 20 + "R"),
        ({"delta": -979}, "." * 21),
    ],
)
def test_a_raid_is_undone_whole(clean_up, expected):
    assert fates(*(by(f"192.0.2.{n}", delta=50) for n in range(20)), by("Admin", **clean_up)) == expected


def test_with_only_names_an_account_hard_on_an_addresss_heels_is_a_revert():
    assert fates(by("192.0.2.1"), by("Ann"), by("Bo"), by("192.0.2.1"), by("192.0.2.2")) == "XR..."
    assert fates(by("192.0.2.1", delta=9), by("Ann", delta=30)) == ".."


def test_a_revert_counts_from_its_own_time_and_only_on_its_page():
    rows = [edit(0, "Flood", "Bo", delta=40), edit(1, "Dam", "Bo", delta=40), edit(9, "Flood", "Cy", delta=-40)]
    marked = mark(mark(None, table(rows[:2])), table(rows[2:]))
    assert marked["reverted_at"].to_list() == [at(9).timestamp(), NEVER, NEVER]


@given(st.lists(st.integers(0, 70).map(str), min_size=1, max_size=120))
def test_hash_reverts_agree_with_a_plain_search(hashes):
    reverts, undone = set(), set()
    for now, content in enumerate(hashes):
        same = [before for before in range(now) if hashes[before] == content]
        if same and 1 <= now - same[-1] - 1 <= REVERT_DEPTH:
            reverts.add(now)
            undone.update(range(same[-1] + 1, now))
    expected = "".join(".XRB"[2 * (row in reverts) + (row in undone)] for row in range(len(hashes)))
    assert fates(*(by("Ann", sha1=content) for content in hashes)) == expected
