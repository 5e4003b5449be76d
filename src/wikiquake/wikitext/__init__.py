"""The links and words that an edit added, from the wikitext before and after it."""

from wikiquake.wikitext.reader import Change, TextReader, Version

__all__ = ["Change", "TextReader", "Version"]
