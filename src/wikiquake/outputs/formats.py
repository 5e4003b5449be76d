"""The output formats, and the file names that imply them."""

from typing import Literal

Format = Literal["table", "markdown", "jsonl", "csv", "parquet", "graphml", "html"]

FORMATS_BY_SUFFIX: dict[str, Format] = {
    ".txt": "table",
    ".md": "markdown",
    ".markdown": "markdown",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".csv": "csv",
    ".parquet": "parquet",
    ".graphml": "graphml",
    ".html": "html",
}
