import hashlib
import json

import numpy as np
import pytest
from planted import START, edit, table
from polars.testing import assert_frame_equal

from wikiquake.errors import InputError
from wikiquake.sources import load_edits

TIME = "2031-03-04T00:00:00Z"
HEX = hashlib.sha1(b"text").hexdigest()
BASE36 = np.base_repr(int(HEX, 16), 36).lower().zfill(31)
COMMON = {"wiki": "dewiki", "minor": True, "new": False, "size": 90, "rev_id": 8, "parent_id": 7, "comment": "a\u2028b"}
RECENTCHANGE = {
    "meta": {"domain": "de.wikipedia.org"},
    "type": "edit",
    "wiki": "dewiki",
    "namespace": 0,
    "title": "Bad Ems",
    "timestamp": int(START.timestamp()),
    "user": "Ann",
    "bot": False,
    "minor": True,
    "comment": "a\u2028b",
    "length": {"old": 100, "new": 90},
    "revision": {"old": 7, "new": 8},
}
PAGE_CHANGE = {
    "page_change_kind": "edit",
    "wiki_id": "dewiki",
    "page": {"page_id": 3, "page_title": "Bad_Ems", "namespace_id": 0, "wikibase_item_id": "Q5"},
    "performer": {"user_text": "Ann", "is_bot": False},
    "revision": {
        "rev_id": 8,
        "rev_parent_id": 7,
        "rev_dt": TIME,
        "rev_size": 90,
        "rev_sha1": BASE36,
        "is_minor_edit": True,
        "comment": "a\u2028b",
        "revert": {"method": "rollback"},
    },
    "prior_state": {"revision": {"rev_size": 100}},
}
EVENTS = [
    RECENTCHANGE,
    RECENTCHANGE | {"type": "log", "revision": None},
    RECENTCHANGE | {"meta": {"domain": "canary"}, "title": "Canary", "revision": {"new": 1}},
    PAGE_CHANGE | {"page_change_kind": "delete"},
]
LINES = [json.dumps(event, ensure_ascii=False) for event in EVENTS]
SAVED_AS = {
    "lines": "\n".join(LINES),
    "array": json.dumps(EVENTS, indent=1),
    "one wrapped object": json.dumps({"event": RECENTCHANGE}, indent=1),
    "pretty objects": "\n".join(json.dumps(event, indent=1) for event in EVENTS),
    "stream": ":ok\n\n" + "".join(f"event: message\r\nid: [{{}}]\r\ndata: {line}\r\n\r\n" for line in LINES),
    "data lines": "".join(f"data: {line}\n" for line in LINES),
}


@pytest.mark.parametrize("variant", SAVED_AS)
def test_recentchange(load, variant):
    loaded = load(SAVED_AS[variant])
    assert_frame_equal(loaded.edits, table([edit(0, "Bad Ems", "Ann", bot=False, delta=-10, **COMMON)]))
    assert (loaded.inputs[0].edits, loaded.inputs[0].malformed) == (1, 0)


def test_a_creation_changes_its_whole_size(load):
    event = RECENTCHANGE | {"type": "new", "length": {"new": 90}, "revision": {"new": 8}}
    assert load(json.dumps(event)).edits.select("new", "delta", "parent_id").row(0) == (True, 90, 0)


@pytest.mark.parametrize("events", [[PAGE_CHANGE], [RECENTCHANGE, PAGE_CHANGE]])
def test_page_change_alone_or_with_the_same_edit_from_the_other_stream(load, events):
    extra = {"page_id": 3, "item": "Q5", "sha1": BASE36, "tags": ["mw-rollback"]}
    expected = table([edit(0, "Bad Ems", "Ann", bot=False, delta=-10, **COMMON, **extra)])
    assert_frame_equal(load(json.dumps(events)).edits, expected)


PAGE = {"pageid": 3, "ns": 0, "title": "Bad Ems"}
REVISION = {"revid": 8, "timestamp": TIME, "user": "Ann", "comment": "a\u2028b", "sha1": HEX, "tags": ["x"]}


@pytest.mark.parametrize("is_set", ["", True], ids=["version 1", "version 2"])
@pytest.mark.parametrize("module", ["recentchanges", "usercontribs", "allrevisions", "pages"])
def test_api_replies(load, module, is_set):
    revision = REVISION | {"minor": is_set, "parentid": 7, "size": 90}
    page = PAGE | {"revisions": [revision]}
    change = PAGE | REVISION | {"type": "edit", "minor": is_set, "old_revid": 7, "oldlen": 100, "newlen": 90}
    listed, extra = {
        "recentchanges": ([change, {"type": "log"}], {"bot": False, "delta": -10}),
        "usercontribs": ([PAGE | revision | {"sizediff": -10}], {"delta": -10}),
        "allrevisions": ([page], {}),
        "pages": ([page] if is_set else {"3": page}, {}),
    }[module]
    expected = table([edit(0, "Bad Ems", "Ann", page_id=3, sha1=BASE36, tags=["x"], **COMMON, **extra)])
    assert_frame_equal(load(json.dumps({"query": {module: listed}}), wiki="dewiki").edits, expected)


def test_a_hidden_user_is_null_but_an_unrequested_one_is_an_error(load):
    change = PAGE | {"timestamp": TIME}
    hidden = {"query": {"recentchanges": [change | {"userhidden": True}]}}
    assert load(json.dumps(hidden)).edits["user"].to_list() == [None]
    with pytest.raises(InputError, match=r"no user.*rcprop"):
        load(json.dumps({"query": {"recentchanges": [change]}}))


@pytest.mark.parametrize(
    "line", ['{"meta": {', "7", json.dumps(RECENTCHANGE | {"type": "Edit"}), json.dumps(RECENTCHANGE | {"title": None})]
)
@pytest.mark.parametrize("number", [1, 151])
def test_a_malformed_event_is_counted(load, line, number):
    lines = [LINES[0]] * 200
    lines.insert(number - 1, line)
    [summary] = load("\n".join(lines)).inputs
    assert summary.malformed == 1
    assert summary.first_problem.startswith(f"line {number}: ")


def test_real_recent_changes(real_data):
    path = real_data / "wire" / "recentchange-2025.jsonl"
    events = [json.loads(line) for line in path.read_bytes().splitlines()]
    truth = {(e["wiki"], e["revision"]["new"], e["title"]) for e in events if e["type"] in ("edit", "new")}
    assert set(load_edits(path).edits.select("wiki", "rev_id", "title").rows()) == truth
