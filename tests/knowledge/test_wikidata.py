import json
import sqlite3
import time
from contextlib import closing

import polars as pl
import pytest
from loopback_api import serving
from made_up_ontology import CLASSES, TITLES, WORLD, dump, entity

from wikiquake.errors import InputError
from wikiquake.knowledge import build_index, open_index, open_wikidata


def wbgetentities(entities):
    def answer(params):
        if "ids" in params:
            known = {each["id"]: {"id": each["id"], "claims": each["claims"]} for each in entities}
            return {"entities": {id: known.get(id, {"id": id, "missing": ""}) for id in params["ids"].split("|")}}
        wiki, found = params["sites"], {}
        by_title = {each["sitelinks"][wiki]["title"]: each for each in entities if wiki in each["sitelinks"]}
        for number, title in enumerate(params["titles"].split("|"), 1):
            if each := by_title.get(title):
                found[each["id"]] = {"id": each["id"], "sitelinks": {wiki: each["sitelinks"][wiki]}}
            else:
                found[f"-{number}"] = {"site": wiki, "title": title, "missing": ""}
        return {"entities": found}

    return answer


def test_the_api_answers_as_an_index_does_and_then_from_the_cache(tmp_path):
    def everything(knowledge):
        with knowledge:
            lookups = (knowledge.classes, knowledge.items, knowledge.ancestors, knowledge.redirects)
            return [lookup("enwiki", pl.Series(TITLES)).rows() for lookup in lookups]

    build_index([dump(tmp_path / "dump.json", WORLD)])
    with serving(wbgetentities(WORLD)) as server:
        answers = everything(open_wikidata(url=server.url))
        server.asked.clear()
        assert answers == everything(open_wikidata(url=server.url)) == everything(open_index())
    assert (answers[0], server.asked) == (CLASSES, [])


def test_batches_before_a_failure_are_kept_and_the_failure_is_not():
    entities = [entity(f"Q{number}", {"enwiki": f"Page {number}"}) for number in range(1, 121)]
    titles, answer = pl.Series(f"Page {number}" for number in range(1, 121)), wbgetentities(entities)
    with (
        serving(lambda params: {"surprise": 1} if len(server.asked) == 2 else answer(params)) as server,
        open_wikidata(url=server.url) as wikidata,
    ):
        with pytest.raises(OSError, match="did not answer as Wikidata"):
            wikidata.items("enwiki", titles)
        assert wikidata.items("enwiki", titles).height == 120
    assert [asked["titles"].count("|") + 1 for asked in server.asked] == [50, 50, 50, 20]


def test_no_such_page_expires_before_an_answer_does(monkeypatch):
    start = time.time()
    with serving(wbgetentities(WORLD)) as server, open_wikidata(url=server.url) as wikidata:
        for hours in (0, 0.5, 2, 24 * 31):
            monkeypatch.setattr(time, "time", lambda hours=hours: start + hours * 3600)
            wikidata.items("enwiki", pl.Series(["Loop", "Nowhere"]))
    assert [asked["titles"] for asked in server.asked] == ["Loop|Nowhere", "Nowhere", "Loop|Nowhere"]


def test_what_cannot_have_an_item_is_not_asked():
    with serving(wbgetentities(WORLD)) as server, open_wikidata(url=server.url) as wikidata:
        assert wikidata.classes("simulated", pl.Series(["Loop"])).is_empty()
        assert wikidata.items("enwiki", pl.Series(["Loop|Vale", ""])).is_empty()
    assert server.asked == []


def test_an_unreachable_service_is_one_error():
    with serving(wbgetentities(WORLD)) as server:
        pass
    with open_wikidata(url=server.url) as wikidata, pytest.raises(OSError, match="cannot be reached"):
        wikidata.items("enwiki", pl.Series(["Loop"]))


def test_a_newer_or_damaged_cache_is_refused(tmp_path):
    with serving(wbgetentities(WORLD)) as server:
        with closing(sqlite3.connect(tmp_path / "wikidata.sqlite")) as database:
            database.execute("PRAGMA user_version = 99")
        with pytest.raises(InputError, match="newer"):
            open_wikidata(url=server.url, cache=tmp_path)
        (tmp_path / "wikidata.sqlite").write_text("damaged " * 100)
        with pytest.raises(OSError, match="safe to delete"):
            open_wikidata(url=server.url, cache=tmp_path)


def test_a_real_reply(real_data):
    reply = json.loads((real_data / "ontology/wikidata/wbgetentities-Douglas-Adams.json").read_bytes())
    with serving(lambda _: reply) as server, open_wikidata(url=server.url) as wikidata:
        assert wikidata.items("enwiki", pl.Series(["Douglas Adams"])).rows() == [("Douglas Adams", "Q42")]
        assert wikidata.classes("enwiki", pl.Series(["Douglas Adams"]))["entity_class"].item() == "person"
