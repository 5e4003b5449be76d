"""A wiki's texts behind a loopback api.php, with gzip and Wikimedia's limits."""

import difflib
import gzip
import html
import json
import time
from collections import deque

NAMESPACES = {"0": {"id": 0, "name": "", "case": "first-letter"}}
GENERAL = {"wikiid": "enwiki", "server": "http://127.0.0.1", "articlepath": "/wiki/$1", "script": "/w/index.php"}


class Wiki:
    """Give it to `loopback_api.serving`. `texts` has each revision's text by id, and `parents` its parent's id."""

    def __init__(self, texts=None, parents=None, clock=time.monotonic, requests_a_minute=200):
        self.texts, self.parents = {} if texts is None else texts, {} if parents is None else parents
        self._clock, self._limit, self._last_minute = clock, requests_a_minute, deque()
        self.is_down = False
        self.fetched, self.compared = [], []
        self.bytes_sent = self.most_requests_a_minute = self.refused = 0

    def __call__(self, params):
        if self.is_down:
            return 500, {}, b"down"
        now = self._clock()
        self._last_minute.append(now)
        while self._last_minute[0] <= now - 60:
            self._last_minute.popleft()
        self.most_requests_a_minute = max(self.most_requests_a_minute, len(self._last_minute))
        if len(self._last_minute) > self._limit:
            self.refused += 1
            return 429, {"Retry-After": "60"}, b"Too many requests"
        body = gzip.compress(json.dumps(self._answer(params), ensure_ascii=False).encode(), 6)
        self.bytes_sent += len(body)
        return 200, {"Content-Encoding": "gzip"}, body

    def _answer(self, params):
        if params.get("meta") == "siteinfo":
            return {"query": {"general": GENERAL, "namespaces": NAMESPACES}}
        if params["action"] == "compare":
            return self._compare(int(params["fromrev"]), int(params["torev"]))
        ids = [int(id_) for id_ in params.get("revids", "").split("|") if id_]
        if len(ids) > 50:
            self.refused += 1
            return {"error": {"code": "toomanyvalues", "info": "The limit is 50."}}
        self.fetched += ids
        revisions = [
            {
                "revid": id_,
                "parentid": self.parents.get(id_, 0),
                "timestamp": "2021-03-04T00:00:00Z",
                "slots": {"main": {"content": self.texts[id_]}},
            }
            for id_ in ids
            if id_ in self.texts
        ]
        return {"query": {"pages": [{"revisions": revisions}] if ids else []}}

    def _compare(self, old, new):
        if old not in self.texts or new not in self.texts:
            return {"error": {"code": "nosuchrevid", "info": "There is no such revision."}}
        self.compared.append(new)
        lines = difflib.unified_diff(self.texts[old].split("\n"), self.texts[new].split("\n"), n=2, lineterm="")
        classes = {"-": ["diff-deletedline"], "+": ["diff-addedline"], " ": ["diff-context"] * 2, "@": ["diff-lineno"]}
        rows = (
            f'<tr><td class="diff-marker"></td><td class="{name} side"><div>{html.escape(line[1:])}</div></td></tr>'
            for line in list(lines)[2:]
            for name in classes[line[0]]
        )
        return {"compare": {"body": "\n".join(rows)}}


def biography(name, died=None, cause="at home"):
    """`died` is a date."""
    if died is None:
        return f"'''{name}''' (born 2 May 1941) is a Velmoran [[cyclist]].\n\n== Life ==\nShe rode for Tarn.\n"
    day = f"{died.day} {died:%B %Y}"
    source = f"<ref>{{{{cite news |url=https://news.example/{died:%Y/%m/%d}/obituary |title=Obituary}}}}</ref>"
    return (
        f"'''{name}''' (2 May 1941 – {day}) was a Velmoran [[cyclist]] who died {cause}.{source}\n\n"
        "== Life ==\nShe rode for Tarn.\n"
    )
