"""Dumps to Parquet tables, once, so that later runs are instant."""

from wikiquake.extraction.run import Extraction, extract

__all__ = ["Extraction", "extract"]
