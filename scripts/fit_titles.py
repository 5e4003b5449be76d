"""Refit the model of titles, and measure it and the countries on the last year, held out.

    python scripts/fit_titles.py ARTICLES PORTAL EDITS [--write]

ARTICLES is `all_events` of ruptho/wiki-event-bias, with the columns wiki, title, event_date, category, country and
page_categories. PORTAL holds Current events pages. EDITS gives ordinary titles in languages other than English.
"""

import argparse
import re
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import polars as pl
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import log_softmax
from scipy.stats import binomtest

from wikiquake.errors import InputError
from wikiquake.evaluation.portal.reading import read_portal
from wikiquake.model.countries import country_code
from wikiquake.signals import title_model
from wikiquake.signals.categories import judge_title, winner
from wikiquake.signals.countries import countries_of
from wikiquake.signals.title_model import BUCKETS, STEP, TOPICS, Topic, Weights, features, guess
from wikiquake.signals.words import read_wording, years
from wikiquake.wikitext.kinds import kind_of

Example = tuple[str, Topic | None]
PENALTY = 0.02
# The portal adds much politics, and some of the titles that are taken for no event are events.
WEIGHT: dict[Topic | None, float] = {"sport": 2, "culture": 2, "politics": 1, "disaster": 2, "attack": 2, None: 0.5}
HEADINGS: dict[str | None, Topic] = {
    "Sports": "sport",
    "Arts and culture": "culture",
    "Disasters and accidents": "disaster",
    "Armed conflicts and attacks": "politics",
    "Politics and elections": "politics",
    "International relations": "politics",
}
ATTACK = re.compile(r"terror|attack|attent|atentad|ataque|anschl[aä]g|murder|massacre|masacre|shooting|tiroteo", re.I)
# The articles' categories include the hidden ones, which page facts leave out.
HIDDEN = re.compile(r"^(CS1|Use |Wikipedia|Pages |Pagine |Voci |All |Eng[Vv]ar)|[Aa]rticles")


def article_examples(articles: pl.DataFrame) -> list[Example]:
    """Their `disaster` includes attacks."""
    examples: list[Example] = []
    for title, category, listed in articles["title", "category", "page_categories"].iter_rows():
        kind = kind_of(title)
        is_attack = kind == "attack" or ATTACK.search(title) or (kind != "disaster" and ATTACK.search(listed or ""))
        is_attack = category == "disaster" and is_attack
        examples.append((title, "attack" if is_attack else "culture" if category == "entertainment" else category))
    return examples


def is_plain(title: str) -> bool:
    return not (re.search("[0-9]", title) or kind_of(title) or read_wording(title).categories)


def portal_examples(path: Path) -> list[Example]:
    """An event takes its usual heading. The other pages are the people, places and things that items mention."""
    headings = defaultdict[str, Counter[str | None]](Counter)
    for item in read_portal(path):
        for title in (*item.pages, *item.topics):
            headings[title][item.category] += 1
    examples: list[Example] = []
    for title, counts in sorted(headings.items()):
        topic, kind = HEADINGS.get(counts.most_common(1)[0][0]), kind_of(title)
        if kind == "attack" and topic not in ("sport", "culture"):
            examples.append((title, "attack"))
        elif topic and (
            years(title) or topic == kind or (topic == "sport" and topic in read_wording(title).categories)
        ):
            examples.append((title, topic))
        elif is_plain(title) and (topic != "sport" or len(title.split()) < 3):
            examples.append((title, None))
    return examples


def ordinary_examples(path: Path) -> list[Example]:
    edits = pl.read_csv(path, columns=["wiki", "title"], infer_schema=False).filter(pl.col("wiki") != "enwiki")
    return [(title, None) for title in edits["title"].drop_nulls().unique().sort()[::2] if is_plain(title)]


def fit(examples: list[Example]) -> Weights:
    """Multinomial logistic regression, with the score of no topic fixed at 0."""
    rows = [features(title) for title, _ in examples]
    x = csr_array(
        (
            np.concatenate([[1.0] + [value] * len(buckets) for buckets, value in rows]),
            np.concatenate([[0, *sorted(buckets)] for buckets, _ in rows]),
            np.cumsum([0, *(len(buckets) + 1 for buckets, _ in rows)]),
        ),
        shape=(len(rows), BUCKETS),
    )
    truth = np.array([[topic == each for each in (*TOPICS, None)] for _, topic in examples])
    weight = np.array([[WEIGHT[topic]] for _, topic in examples])

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(np.pad(x @ flat.reshape(BUCKETS, -1), ((0, 0), (0, 1))), axis=1)
        slope = x.T @ (weight * (np.exp(logs) - truth))[:, :-1]
        return PENALTY / 2 * flat @ flat - (weight * logs * truth).sum(), slope.ravel() + PENALTY * flat

    start = np.zeros(BUCKETS * len(TOPICS))
    found = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 80, "maxcor": 5}).x
    return np.clip(np.round(found / STEP), -127, 127).astype(np.int8).reshape(BUCKETS, -1)


def share(hits: list[bool]) -> str:
    low, high = binomtest(sum(hits), len(hits)).proportion_ci(method="wilson")
    return f"{sum(hits) / len(hits):.3f} ({low:.3f} to {high:.3f}, n={len(hits)})"


def measure_categories(articles: pl.DataFrame, weights: Weights) -> None:
    for (wiki,), rows in articles.sort("wiki").group_by("wiki", maintain_order=True):
        hits = []
        for title, category in rows["title", "category"].iter_rows():
            kind, votes = judge_title(title, guess(title, weights))
            hits.append(("disaster" if kind == "attack" else winner(dict(votes))) == category)
        print(wiki, "category", share(hits))


def measure_countries(articles: pl.DataFrame) -> None:
    given, right = [], []
    for wiki, title, country, listed in articles["wiki", "title", "country", "page_categories"].iter_rows():
        facts = [(wiki, name) for name in (listed or "").split("|") if not HIDDEN.search(name)]
        found = countries_of([(wiki, title)], facts=facts)
        given.append(bool(found))
        try:
            right += [code == country_code(country) for code in found[:1]]
        except InputError:
            right.append(False)
    print("country given", share(given), "right", share(right))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("articles", "portal", "edits"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--write", action="store_true", help="fit on every year, and replace the package's weights")
    arguments = parser.parse_args()
    articles = pl.read_csv(arguments.articles, infer_schema=False)
    others = portal_examples(arguments.portal) + ordinary_examples(arguments.edits)
    if arguments.write:
        weights = fit(article_examples(articles) + others)
        Path(title_model.__file__).with_name(title_model.WEIGHTS_FILE).write_bytes(weights.tobytes())
        return
    year = pl.col("event_date").str.head(4)
    earlier, last = articles.filter(year < year.max()), articles.filter(year == year.max())
    unseen = set(last["title"])
    measure_categories(last, fit([each for each in article_examples(earlier) + others if each[0] not in unseen]))
    measure_countries(last)


if __name__ == "__main__":
    main()
