"""MediaWiki's XML dumps: `scanner` yields `records`, `pages` compares them, and `tables` collects the rows."""

import re

from wikiquake._support.locations import Location
from wikiquake.sources.files.input_file import InputFile

# Legacy parts are named like history1.xml-p1p857.7z.
_NAME = re.compile(r"[^.].*\.xml(-p\d+p\d+)?(\.(gz|bz2|xz|lzma|zst|zip|7z))?", re.IGNORECASE)


def is_dump(file: InputFile) -> bool:
    """True of any XML, so that it is the dump reader that says what is wrong with it."""
    return re.match(rb"(\xef\xbb\xbf)?\s*<[^\0]", file.head) is not None


def is_dump_name(path: Location) -> bool:
    # Wikimedia puts an RSS feed beside each file.
    return bool(_NAME.fullmatch(path.name)) and not path.name.endswith("-rss.xml") and path.is_file()
