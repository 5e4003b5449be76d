"""How soon, and at what cost, a watch reads the text of a simulated English Wikipedia. The clock is simulated too."""

import math
import random
import statistics
from collections import deque
from datetime import UTC, datetime, timedelta
from itertools import accumulate
from string import ascii_lowercase
from typing import Any

import polars as pl

from benchmarks.bench import Bench
from benchmarks.report import figure, table
from tests.loopback_api import Clock, serving
from tests.loopback_wiki import Wiki, biography
from wikiquake.live.text_queue import TextQueue
from wikiquake.model.edits import conform
from wikiquake.sources.api import Site
from wikiquake.sources.api.texts import unread
from wikiquake.sources.api.triage import Priority, priorities

_START = datetime(2021, 3, 4, tzinfo=UTC)
_EDITS_AN_HOUR, _MEAN_PAGE_BYTES, _PAGE_SPREAD = 4000, 50_000, 1.2
_BOTS, _AGAIN, _PLANTED = 0.1, 0.35, 0.03
# These name the year, as a citation's date of access does, and are no news.
_DATED = 0.15
_ANSWER_SECONDS, _BYTES_A_SECOND = 0.15, 1_000_000
# Every so often an answer takes over a second, and Wikimedia's policy then asks for a pause of five.
_SLOW, _SLOW_SECONDS = 0.02, 6.2


def texts(bench: Bench) -> None:
    """An hour of 4,000 edits to pages of 50 KB on average. Death notices with no summary are planted among them.
    The API is on loopback, with gzip and Wikimedia's limits, and one answer in fifty is slow."""
    if bench.preparing:
        return
    chance, clock = random.Random(0), Clock()
    wiki = Wiki(clock=clock)
    edits, planted = _simulated(bench.size(_EDITS_AN_HOUR), wiki, chance)
    to_come, delays, read = deque(zip(unread(edits), priorities(edits), strict=True)), {}, 0
    seconds = (edits["timestamp"][-1] - _START).total_seconds()
    with serving(wiki) as server, Site.open("enwiki", server.url) as site:
        queue = TextQueue(lambda _: site, clock)
        while clock.now < seconds + 60:
            queue.present = _START.timestamp() + clock.now
            while to_come and to_come[0][0].timestamp.timestamp() <= queue.present:
                edit, priority = to_come.popleft()
                if priority:
                    queue.put(edit, Priority(priority))
            sent, pause = wiki.bytes_sent, queue.ask()
            took = _SLOW_SECONDS if chance.random() < _SLOW else _ANSWER_SECONDS
            clock.sleep(max(pause, (took + (wiki.bytes_sent - sent) / _BYTES_A_SECOND) * (wiki.bytes_sent > sent)))
            while not queue.answers.empty():
                edit, said = queue.answers.get()
                read += said is not None
                if said and edit.rev_id in planted and any(claim.kind == "death" for claim in said.claims):
                    delays[edit.rev_id] = _START.timestamp() + clock.now - edit.timestamp.timestamp()
    source = f"{edits.height:,} edits, simulated"
    in_time = 100 * sum(delay <= 60 for delay in delays.values()) / len(planted)
    gigabytes = wiki.bytes_sent / seconds * 86400 / 1e9
    texts_bytes = sum(len(wiki.texts[id_]) for id_ in wiki.fetched)
    row = edits["size"].mean() / 1000, read, len(planted), statistics.median(delays.values()), texts_bytes / 1e6
    print(
        table(
            "Mean page, KB|Edits read|Planted|Median delay, s|Texts, MB|All on the wire, MB",
            [[*map(figure, row), figure(wiki.bytes_sent / 1e6)]],
        )
    )
    bench.at_least("planted claims read within 60 s", source, in_time, 95, "%")
    bench.at_most("requests for text", source, wiki.most_requests_a_minute, 100, "a minute")
    bench.at_most("text on the wire", source, gigabytes, 1.5, "GB a day")


def _simulated(count: int, wiki: Wiki, chance: random.Random) -> tuple[pl.DataFrame, set[int]]:
    """The edits, and the ids of the death notices. The words compress to about a quarter."""
    words = ["".join(chance.choices(ascii_lowercase, k=chance.randint(2, 10))) for _ in range(3000)]
    weights = list(accumulate(rank**-1.1 for rank in range(1, len(words) + 1)))
    lines = [" ".join(chance.choices(words, cum_weights=weights, k=60)).capitalize() + "." for _ in range(4000)]
    rows, planted, at = list[dict[str, Any]](), set[int](), _START
    for number in range(count):
        at += timedelta(seconds=chance.expovariate(_EDITS_AN_HOUR / 3600))
        rev_id, is_planted = 2 * number + 2, number == 0 or chance.random() < _PLANTED
        if rows and not is_planted and chance.random() < _AGAIN:
            earlier = rows[-1 - min(int(chance.expovariate(1 / 200)), len(rows) - 1)]
            title, parent, user = earlier["title"], earlier["rev_id"], chance.choice([earlier["user"], f"User{number}"])
        else:
            title, parent, user = (
                f"Orla {chance.choice(words).title()} {words[number % 3000]}",
                rev_id - 1,
                f"User{number}",
            )
            size = chance.lognormvariate(math.log(_MEAN_PAGE_BYTES) - _PAGE_SPREAD**2 / 2, _PAGE_SPREAD)
            wiki.texts[parent] = biography(title) + "\n".join(chance.sample(lines, min(int(size / 420) + 1, 2000)))
        before = wiki.texts[parent]
        if is_planted:
            after = before.replace(biography(title), biography(title, at.date()))
            planted.add(rev_id)
        else:
            place = chance.randrange(len(biography(title)), len(before))
            dated = f"<ref>{{{{cite web |title=Notes |access-date={at:%Y-%m-%d}}}}}</ref>"
            added = dated if chance.random() < _DATED else chance.choice(lines)[: int(chance.expovariate(1 / 60))]
            after = before[:place] + added + before[place + chance.choice([1, 1, 40]) :]
        wiki.texts[rev_id] = after
        ids = {"rev_id": rev_id, "parent_id": parent, "wiki": "enwiki", "namespace": 0, "title": title, "user": user}
        is_bot = not is_planted and chance.random() < _BOTS
        rows.append(ids | {"timestamp": at, "bot": is_bot, "size": len(after), "delta": len(after) - len(before)})
    return conform(pl.DataFrame(rows)), planted
