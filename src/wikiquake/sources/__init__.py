"""Edits from files, folders, standard input and data frames."""

from wikiquake.sources.load import LoadedEdits, Source, input_paths, load_edits
from wikiquake.sources.options import ReadOptions

__all__ = ["LoadedEdits", "ReadOptions", "Source", "input_paths", "load_edits"]
