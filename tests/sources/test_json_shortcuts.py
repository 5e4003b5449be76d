"""The quicker decoders give what the general one gives, malformed rows and their lines included."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from loopback_stream import as_page_change, as_recentchange
from planted import edit, table

from wikiquake._support.progress import silent
from wikiquake.errors import InputError
from wikiquake.sources import ReadOptions
from wikiquake.sources.files import input_file as files
from wikiquake.sources.files.input_file import InputFile
from wikiquake.sources.problems import InputProblems
from wikiquake.sources.records import json_edits
from wikiquake.sources.records.json_values import Shortcuts, first_values

EDITS = table(edit(number, f"Page {number % 7}", f"Editor {number % 5}", size=number + 9) for number in range(30))
KINDS = {
    "rows": [
        {"time": str(row["timestamp"]), "page": row["title"], "user": row["user"], "size": row["size"], "tags": ["x"]}
        for row in EDITS.to_dicts()
    ],
    "page_change": as_page_change(EDITS),
    "recentchange": as_recentchange(EDITS),
}
VALUES = st.sampled_from([None, True, 7, 2**70, 1.0, float("nan"), "7", "", "é\u2028", [], [3], ["a"], {}, {"a": 1}])
KEYS = st.sampled_from(["page", "user", "size", "tags", "bot", "comment", "type", "revision", "rcid", "$schema", 'a"b'])
LINES = st.sampled_from(["", "{", "[]", "{}", "7", *(json.dumps(records[0]) for records in KINDS.values())])


def file_of(lines):
    return InputFile("edits", "".join(f"{line}\n" for line in lines).encode(), "utf-8", silent)


def outcome(file):
    problems = InputProblems()
    try:
        rows = [row for batch in json_edits.read_json(file, ReadOptions(), problems) for row in batch.to_dicts()]
    except InputError as error:
        return str(error)
    return sorted(map(repr, rows)), problems.count


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_has_a_shortcut_that_takes_it(kind):
    file = file_of(map(json.dumps, KINDS[kind]))
    shortcuts = json_edits._shortcuts(first_values(file))
    if kind == "rows":
        assert shortcuts.lines(file.content).height == 30
    else:
        assert not isinstance(shortcuts.value(file.content.splitlines()[0]), dict)


@pytest.mark.parametrize("kind", KINDS)
@given(st.dictionaries(st.integers(0, 29), st.tuples(KEYS, VALUES) | LINES, max_size=3))
def test_spoilt_lines_read_alike_with_and_without_shortcuts(kind, spoilt):
    lines = list(map(json.dumps, KINDS[kind]))
    for number, change in spoilt.items():
        lines[number] = change if isinstance(change, str) else json.dumps(KINDS[kind][number] | dict([change]))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(files, "HEAD_BYTES", 2000)
        patch.setattr(files, "_BLOCK_BYTES", 400)
        quick = outcome(file_of(lines))
        patch.setattr(json_edits, "_shortcuts", lambda first: Shortcuts())
        assert quick == outcome(file_of(lines))


def test_a_malformed_row_after_an_empty_line_is_reported_at_its_own_line():
    lines = list(map(json.dumps, KINDS["rows"]))
    for before, line in (([], 31), ([""], 32)):
        problems, spoilt = InputProblems(), json.dumps(KINDS["rows"][0] | {"time": "soon"})
        list(json_edits.read_json(file_of([*lines, *before, spoilt]), ReadOptions(), problems))
        assert f"line {line}" in problems.first
