import bz2

import pytest
from planted import edit, table
from polars.testing import assert_frame_equal

from wikiquake import read_edits
from wikiquake.errors import InputError, SkippedRowsWarning
from wikiquake.extraction import extract
from wikiquake.sources.files import input_file as files

USER = """id central_id text_historical text blocks_historical blocks groups_historical groups is_bot_by_historical
is_bot_by is_created_by_self is_created_by_system is_created_by_peer is_anonymous is_temporary is_permanent
is_cross_wiki registration_timestamp creation_timestamp first_edit_timestamp revision_count seconds_since_previous"""
PAGE = """id title_historical title namespace_historical namespace_is_content_historical namespace namespace_is_content
is_redirect is_deleted creation_timestamp first_edit_timestamp revision_count seconds_since_previous"""
REVISION = """id parent_id minor_edit deleted_parts deleted_parts_are_suppressed text_bytes text_bytes_diff text_sha1
content_model content_format is_deleted_by_page_deletion deleted_by_page_deletion_timestamp is_identity_reverted
first_identity_reverting_revision_id seconds_to_identity_revert is_identity_revert is_from_before_page_creation tags"""
COLUMNS = [
    *("wiki_db", "event_log_id", "event_entity", "event_type", "event_timestamp", "event_comment"),
    *(f"event_user_{name}" for name in USER.split()),
    *(f"page_{name}" for name in PAGE.split()),
    *(f"user_{name}" for name in USER.split()[:20] if name != "is_cross_wiki"),
    *(f"revision_{name}" for name in REVISION.split()),
]
ADDED_AFTER = {70: ("is_temporary", "is_permanent"), 74: ("central_id",), 76: ("is_cross_wiki", "event_log_id")}
CELLS = {
    "wiki_db": "dewiki",
    "event_entity": "revision",
    "event_type": "create",
    "event_timestamp": "2031-03-04 00:00:00.0",
    "event_comment": '"quoted',
    "event_user_text_historical": "Old name",
    "event_user_text": "New name",
    "event_user_is_bot_by_historical": "name,group",
    "page_id": "3",
    "page_title_historical": "Dune:_Part_Two",
    "page_title": "Later_title",
    "page_namespace_historical": "1",
    "page_namespace": "0",
    "revision_id": "8",
    "revision_parent_id": "0",
    "revision_minor_edit": "false",
    "revision_text_bytes": "90",
    "revision_text_bytes_diff": "89",
    "revision_text_sha1": "abc",
    "revision_tags": "mobile edit,mw-undo",
}


def line(width=78, **cells):
    absent = tuple(suffix for layout, suffixes in ADDED_AFTER.items() if layout >= width for suffix in suffixes)
    names = [name for name in COLUMNS if not name.endswith(absent)]
    assert len(names) == width
    return "\t".join((CELLS | cells).get(name, "") for name in names) + "\n"


@pytest.mark.parametrize("width", [70, 74, 76, 78])
def test_layouts(load, width):
    loaded = load(bz2.compress((line(width, event_entity="user", revision_id="") + line(width)).encode()))
    ids = {"wiki": "dewiki", "namespace": 1, "page_id": 3, "rev_id": 8, "parent_id": 0, "sha1": "abc"}
    change = {"bot": True, "minor": False, "new": True, "size": 90, "delta": 89, "tags": ["mobile edit", "mw-undo"]}
    expected = table([edit(0, "Diskussion:Dune: Part Two", "Old name", comment='"quoted', **ids, **change)])
    assert_frame_equal(loaded.edits, expected)
    assert loaded.inputs[0].format == "mediawiki_history"


@pytest.mark.parametrize("bad", ["dewiki\tcut\n", line(event_timestamp="soon")], ids=["width", "time"])
def test_blocks_keep_rows_and_line_numbers(load, monkeypatch, bad):
    monkeypatch.setattr(files, "_BLOCK_BYTES", 5000)
    lines = [line(event_entity="page")] * 40 + [line(revision_id=str(number)) for number in range(150)]
    lines.insert(120, bad)
    loaded = load("".join(lines))
    assert loaded.edits["rev_id"].to_list() == list(range(150))
    assert loaded.inputs[0].first_problem.startswith("line 121: ")


@pytest.mark.parametrize("width", [70, 74, 76, 78])
def test_newcomers(load, width):
    accounts = [("2031-03-01 00:00:00.0", "50"), ("2030-01-01 00:00:00.0", "9"), ("", "10"), ("", "")]
    names = "revision_id", "event_user_registration_timestamp", "event_user_revision_count"
    lines = [line(width, **dict(zip(names, (str(n), *each), strict=True))) for n, each in enumerate(accounts)]
    assert load("".join(lines)).edits["newcomer"].to_list() == [True, True, False, None]


def test_truncation_and_unknown_layouts_are_refused(load):
    with pytest.raises(InputError, match=r"truncated.*line 2"):
        load(line() + line()[:70])
    with pytest.raises(InputError, match="79 columns"):
        load(line().replace("\n", "\t\n"))


@pytest.mark.parametrize("width", [70, 74, 76, 78])
def test_imported_revisions_and_those_of_deleted_pages_are_counted_and_left_out(load, tmp_path, width):
    rows = [
        {"revision_is_deleted_by_page_deletion": "false", "event_user_is_cross_wiki": "false"},
        {"event_user_text_historical": "", "event_user_text": ""},
        {"event_user_text_historical": "en>Ann"},
        {"event_user_is_cross_wiki": "true"} if width == 78 else {"event_user_text": "imported>Bo"},
        {"revision_is_deleted_by_page_deletion": "true"},
    ]
    text = "".join(line(width, revision_id=str(number), **cells) for number, cells in enumerate(rows, 1))
    remark = "left out 2 revisions imported from other wikis and 1 revision of deleted pages"
    loaded = load(text)
    assert loaded.inputs[0].left_out == {"revision imported from other wikis": 2, "revision of deleted pages": 1}
    with pytest.warns(SkippedRowsWarning, match=remark):
        read_edits(tmp_path / "edits.dat")
    assert (loaded.edits["rev_id"].to_list(), loaded.inputs[0].malformed) == ([1, 2], 0)
    (tmp_path / "history.tsv").write_text(text)
    with pytest.warns(SkippedRowsWarning, match=remark):
        assert extract([tmp_path / "history.tsv"], tmp_path / "tables", namespaces=None, jobs=1).revisions == 2
