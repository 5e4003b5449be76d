"""The operator's contact, which Wikimedia wants with every request: asked for once, and remembered."""

import os
import sys
from contextlib import suppress
from pathlib import Path

import typer

from wikiquake.cli.config import read_text
from wikiquake.cli.reporting import say
from wikiquake.errors import InputError

_MAX_FILE_KIB = 4


def contact_for_wikimedia(given: str | None) -> str | None:
    """The one given, else the one remembered, else on a terminal the one typed now. Declining is remembered too."""
    from wikiquake._support.http import checked_contact

    if contact := checked_contact(given):
        return contact
    path = _contact_file()
    # A service may have no home folder, or none that it may enter.
    with suppress(OSError):
        try:
            return checked_contact(read_text(path, _MAX_FILE_KIB)) or None
        except ValueError as error:
            raise InputError(f"{path}: this holds no email address or URL. Delete it, or give --contact.") from error
    if not _is_attended():
        return None
    contact = _ask()
    _remember(contact, path)
    return contact or None


def contact_for(given: str | None, *addresses: str | None) -> str | None:
    """For a run that will ask these addresses, where None is Wikimedia's own. No one else gets a remembered contact."""
    from wikiquake._support.http import are_wikimedias

    return contact_for_wikimedia(given) if addresses and are_wikimedias(*addresses) else given


def _contact_file() -> Path:
    import platformdirs

    chosen = os.environ.get("WIKIQUAKE_CONTACT_FILE")
    return Path(chosen) if chosen else platformdirs.user_config_path("wikiquake", appauthor=False) / "contact"


def _is_attended() -> bool:
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        return False
    # A job in the background would be suspended for reading the terminal. Windows has no such jobs.
    if sys.platform != "win32":
        with suppress(OSError):
            return os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
    return True


def _ask() -> str:
    from wikiquake._support.http import checked_contact

    say("Wikimedia asks programs to say who runs them, and may refuse those that don't. Only Wikimedia is told.")
    while True:
        typer.echo("Your email address or URL (Enter for none): ", nl=False, err=True)
        try:
            return checked_contact(sys.stdin.readline())
        except InputError as error:
            say(str(error))


def _remember(contact: str, path: Path) -> None:
    from wikiquake._support.files import atomic_write

    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as file:
            file.write(f"{contact}\n".encode())
    except OSError as error:
        say(f"warning: {path} cannot be written ({error}). Set WIKIQUAKE_CONTACT so as not to be asked again.")
    else:
        say(f"remembered in {path}; delete that file to be asked again")
