"""What a folder of inputs holds."""

from typing import TypeVar, cast

from wikiquake._support.locations import Location
from wikiquake.errors import InputError

DOWNLOAD_FOLDER = ".download"
UNFINISHED = "unfinished"
"""It is in the DOWNLOAD_FOLDER until all of a download's files are there."""

Place = TypeVar("Place", bound=Location)


def entries_under(folder: Place) -> list[Place]:
    """Its files and folders at any depth, in order, without the hidden ones."""
    entries: list[Place] = []
    for entry in folder.rglob("*"):
        if entry.parts[-2:] == (DOWNLOAD_FOLDER, UNFINISHED):
            name = entry.absolute().parent.parent.name
            raise InputError(f"the download of {name} is unfinished. Run its command again, or name single files.")
        if not any(part.startswith(".") for part in entry.parts[len(folder.parts) :]):
            entries.append(cast(Place, entry))
    return sorted(entries, key=lambda entry: tuple(entry.parts))
