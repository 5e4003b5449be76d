"""Saving a simulated wiki and its labels."""

from pathlib import Path
from typing import Literal

import polars as pl

from wikiquake.edits import available_columns
from wikiquake.errors import InputError
from wikiquake.evaluation.simulation.wiki import Simulation
from wikiquake.files import atomic_write, check_writable

_Compression = Literal["uncompressed", "gzip", "zstd"]
_COMPRESSIONS: dict[str, _Compression] = {".gz": "gzip", ".zst": "zstd"}
_ENDINGS = (".parquet", *(table + packing for table in (".csv", ".jsonl") for packing in ("", *_COMPRESSIONS)))
_TIME_FORMAT = "%Y-%m-%dT%H:%M:%SZ"


def check_simulation_path(path: Path) -> Path:
    """Raise InputError unless a simulation can be saved at `path`. Returns where its labels go."""
    ending = next((ending for ending in _ENDINGS if path.name.lower().endswith(ending)), None)
    if ending is None:
        raise InputError(f"{path}: the name does not tell the format. End it with one of {', '.join(_ENDINGS)}.")
    labels_path = path.with_name(f"{path.name[: -len(ending)]}.labels.tsv")
    check_writable(path)
    check_writable(labels_path)
    return labels_path


def write_simulation(simulation: Simulation, path: Path) -> Path:
    """Save the edits in the format that the name tells, and the labels beside them. Returns the labels' path."""
    labels_path = check_simulation_path(path)
    edits = simulation.edits.select(available_columns(simulation.edits))
    name = path.name.lower().removesuffix(".gz").removesuffix(".zst")
    compression: _Compression = _COMPRESSIONS.get(path.suffix.lower(), "uncompressed")
    with atomic_write(path) as file, atomic_write(labels_path) as labels_file:
        if name.endswith(".parquet"):
            edits.write_parquet(file)
        elif name.endswith(".csv"):
            # No title or word has a "|". An empty list becomes "[]", as an empty cell means unknown.
            joined = pl.col(pl.List(pl.String)).list.join("|").replace("", "[]")
            edits.with_columns(joined).write_csv(file, compression=compression, datetime_format=_TIME_FORMAT)
        else:
            edits.write_ndjson(file, compression=compression)
        simulation.labels.write_csv(labels_file, separator="\t", quote_style="never")
    return labels_path
