"""Reading a dump with mwxml. It imports nothing else, so that its start can be timed too."""

import bz2
import re
from collections.abc import Callable, Iterable
from pathlib import Path

import mwxml

regex_links = re.compile(r"\[\[([^\[\]|#]+)").findall


def added_links(path: str, find: Callable[[str], Iterable[str]] = regex_links) -> int:
    """How many links the revisions of a dump's articles added."""
    added = 0
    with bz2.open(path) if path.endswith(".bz2") else Path(path).open("rb") as file:
        for page in mwxml.Dump.from_file(file):
            before: set[str] = set()
            for revision in page if page.namespace == 0 else ():
                links = set(find(revision.text or ""))
                added += len(links - before)
                before = links
    return added
