"""Invented types for the simulated pages, as YAGO 3 states them."""

import numpy as np
import polars as pl

from wikiquake._support.arrays import Ints
from wikiquake.evaluation.simulation.names import TOPIC_ENDINGS, word

TYPE_SCHEMA = pl.Schema(dict.fromkeys(("subject", "predicate", "object"), pl.String()))
_PERSON, _LOCATION = "<wordnet_person_100007846>", "<wordnet_location_100027167>"
_ARTIFACT, _GROUP = "<wordnet_artifact_100021939>", "<wordnet_group_100031264>"
_CLASSES = {"": _PERSON, " River": _LOCATION, " District": _LOCATION, " School": _GROUP}
# A page's kind is its topic modulo KINDS. Kinds with the same remainder modulo _FAMILIES are siblings.
_FAMILIES = 4 * len(TOPIC_ENDINGS)
KINDS = 12 * _FAMILIES


def type_facts(titles: pl.Series, topics: Ints, kinds: dict[int, int]) -> pl.DataFrame:
    """Each page is of a kind, each kind in a family, and each family under one of four WordNet classes."""
    names = pl.Series([f"<wikicat_{word(number)}_subjects>" for number in range(KINDS + _FAMILIES)])
    roots = [_CLASSES.get(TOPIC_ENDINGS[family % len(TOPIC_ENDINGS)], _ARTIFACT) for family in range(_FAMILIES)]
    parents = names.gather(KINDS + np.arange(KINDS) % _FAMILIES).append(pl.Series(roots))
    pages = "<" + titles.str.replace_all(" ", "_", literal=True) + ">"
    types = names.gather(pl.Series(topics).replace(kinds) % KINDS)
    return pl.concat(
        pl.select(subject=subjects, predicate=pl.lit(predicate), object=objects)
        for subjects, predicate, objects in ((names, "rdfs:subClassOf", parents), (pages, "rdf:type", types))
    )
