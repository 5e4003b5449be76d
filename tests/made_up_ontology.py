"""A made-up Wikidata, as entities and as a dump."""

import json


def entity(item, titles=(), **claims):
    def statement(target):
        value = {"entity-type": "item", "numeric-id": int(target.strip("-Q"))}
        return {"mainsnak": {"datavalue": {"value": value}}, "rank": "deprecated" if "-" in target else "normal"}

    return {
        "type": "item",
        "id": item,
        "claims": {name: [statement(target) for target in targets.split()] for name, targets in claims.items()} or [],
        "sitelinks": {wiki: {"site": wiki, "title": title} for wiki, title in dict(titles).items()} or [],
    }


def dump(path, entities):
    path.write_text("[\n" + ",\n".join(map(json.dumps, entities)) + "\n]\n")
    return path


# A leading minus marks a deprecated statement.
WORLD = [
    entity("Q9001", {"enwiki": "Ada Vale", "dewiki": "Ada Vale (Fußballerin)"}, P31="Q5", P106="Q8001 -Q82955"),
    entity("Q9002", {"enwiki": "Bo Marsh"}, P31="Q5"),
    entity("Q9003", {"enwiki": "Norland"}, P31="Q8003 Q7278 Q6256"),
    entity("Q9004", {"enwiki": "Norland earthquake"}, P31="Q7944"),
    entity("Q9005", {"enwiki": "Salt (film)"}, P31="Q8004"),
    entity("Q9006", {"enwiki": "Loop"}, P31="Q8005"),
    entity("Q9007", {"enwiki": "Untyped"}),
    entity("Q9008", {"enwiki": "Norland United"}, P31="Q847017"),
    entity("Q9009", {"enwiki": "Vale"}, P31="Q4167410"),
    entity("Q8001", P279="Q8002"),
    entity("Q8002", P279="Q2066131"),
    entity("Q2066131", P279="Q215627"),
    entity("Q8003", P279="Q56061"),
    entity("Q8004", P279="Q11424"),
    entity("Q8005", P279="Q8006"),
    entity("Q8006", P279="Q8005"),
    entity("Q4167410", P279="Q386724"),
]
CLASSES = [
    ("Ada Vale", "person", "sport"),
    ("Bo Marsh", "person", None),
    ("Loop", None, None),
    ("Norland", "location", None),
    ("Norland United", "group", "sport"),
    ("Norland earthquake", None, "disaster"),
    ("Salt (film)", "artifact", "entertainment"),
    ("Untyped", None, None),
    ("Vale", None, None),
]
TITLES = [title for title, _, _ in CLASSES] + ["Nowhere", "Ada Vale", None]
