import json
import pickle
from importlib.resources import files

import polars as pl
import pytest

import wikiquake
from wikiquake.errors import InputError
from wikiquake.wikitext.cues import is_reporting
from wikiquake.wikitext.cues.files import own_cues_digest, with_these_cues
from wikiquake.wikitext.cues.own import using_cues
from wikiquake.wikitext.kinds import kind_of


@pytest.fixture
def swedish(tmp_path):
    path = tmp_path / "sv.toml"
    path.write_text("kind_disaster = 'jordbävning'\nreports_death = ['^avliden\\b']", encoding="utf-8")
    return path


def test_the_packaged_files_pass_the_checks_of_a_users():
    paths = [str(path) for path in files("wikiquake.wikitext.cues").iterdir() if path.name.endswith(".toml")]
    with using_cues(paths):
        assert kind_of("Erdbeben") == "disaster"


def test_own_cues_add_for_a_while_and_travel_with_a_task(swedish):
    assert kind_of("en jordbävning") is None
    with using_cues(swedish):
        assert (kind_of("en jordbävning"), kind_of("an earthquake")) == ("disaster", "disaster")
        assert own_cues_digest()
        task = pickle.dumps(with_these_cues(kind_of))
    assert (kind_of("en jordbävning"), own_cues_digest()) == (None, "")
    plain = with_these_cues(kind_of)
    assert [pickle.loads(task)("en jordbävning"), plain("en jordbävning")] == ["disaster", None]


def test_the_prefilter_follows_the_cues(swedish):
    comments = pl.DataFrame({"c": ["/* Liv */ avliden", "/* Illness and death */", "訃報", "typo"]})
    with using_cues(swedish):
        assert comments.select(is_reporting(pl.col("c")))["c"].to_list() == [True, True, True, False]


def test_detect_takes_cues(swedish, tmp_path):
    edit = {"timestamp": "2031-03-14T10:00:00Z", "wiki": "svwiki", "title": "Ada Quill", "user": "A"}
    (tmp_path / "edits.jsonl").write_text(json.dumps(edit | {"comment": "avliden"}))
    found = [wikiquake.detect(tmp_path / "edits.jsonl", level="tip", cues=cues).events for cues in (None, swedish)]
    assert [[event.kind for event in events] for events in found] == [[], ["death"]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("kind_disaster = ", "Invalid value"),
        ("kind_weather = 'rain'", "no cue 'kind_weather'"),
        ("kind_disaster = ['rain']", "phrases between commas"),
        ("revert = 'undo'", "list of regular expressions"),
        ("revert = ['(?<=a)b']", "both Python and Polars"),
        ("revert = ['\\p{L}']", "both Python and Polars"),
        ("revert = ['a|']", "matches empty text"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(InputError, match=f"bad.toml: .*{cause}"), using_cues(tmp_path / "bad.toml"):
        pass
