"""`download`: choose the files, say what they come to, and get them."""

import os
import re
import shutil
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from datetime import date, timedelta
from pathlib import Path

from rich.filesize import decimal

from wikiquake._support.files import alone, atomic_write
from wikiquake._support.http import is_wikimedia
from wikiquake._support.phrases import counted
from wikiquake._support.progress import Progress, silent
from wikiquake.errors import InputError
from wikiquake.fetching.downloads.catalogue import ContentExports, Dataset, MediawikiHistory, Published, parse_dump_date
from wikiquake.fetching.downloads.connections import complete_all
from wikiquake.fetching.downloads.local import LocalCopy
from wikiquake.fetching.downloads.server import CONNECTIONS, DownloadError, Server
from wikiquake.knowledge.places import default_cache
from wikiquake.model.period import Period, When, parse_period
from wikiquake.model.wiki_names import check_wikimedia_has
from wikiquake.model.wikis import database_name, host
from wikiquake.sources.files.folders import DOWNLOAD_FOLDER, UNFINISHED
from wikiquake.sources.problems import naming_input

WIKIMEDIA_URL = "https://dumps.wikimedia.org"
DEFAULT_FOLDER = "wikiquake-downloads"
_LOCK = "download.lock"


def download(
    wiki: str,
    dump: str | date = "latest",
    downloads: str | os.PathLike[str] | None = None,
    *,
    text: bool = True,
    start: When | None = None,
    end: When | None = None,
    dumps_url: str | None = None,
    contact: str | None = None,
    dry_run: bool = False,
    progress: Progress = silent,
    announce: Callable[[str], None] = lambda message: None,
    approve: Callable[[list[Path]], None] = lambda paths: None,
) -> list[Path]:
    """Download a wiki's dump into a subfolder of `downloads`, and return its files. Run again to resume.

    `dump` is a day, a month or "latest". `text` chooses the Content File Exports, which come whole; without it,
    the `mediawiki_history` files from `start` to `end` are taken. `announce` is told the size before the download
    starts. A `dry_run` stops there, and returns the paths that the files would have. `approve` is given those
    paths beforehand, and may raise to call it off.
    """
    # The server also keeps the dumps of closed special wikis, and a mirror may keep anyone's.
    if dumps_url is None and host(database_name(wiki)):
        check_wikimedia_has(wiki)
    wiki, wanted, period = database_name(wiki), parse_dump_date(dump), parse_period(start, end)
    if not re.fullmatch(r"[a-z0-9_]{1,64}", wiki):
        raise InputError(f"--wiki {wiki}: give a wiki's database name, such as enwiki.")
    if "://" in str(downloads):
        raise InputError("--downloads cannot be a URL. Give a folder on this machine.")
    with ExitStack() as held:
        server = held.enter_context(closing(Server(WIKIMEDIA_URL if dumps_url is None else dumps_url, contact)))
        if is_wikimedia(server.url):
            busy = f"another download is using the {CONNECTIONS} connections that Wikimedia allows. Let it finish."
            held.enter_context(alone(default_cache() / _LOCK, busy))
        kind = ContentExports if text else MediawikiHistory
        dataset = kind(server, wiki, period, Path(downloads or DEFAULT_FOLDER))
        name, files = dataset.find(wanted)
        _check_period(dataset, name, files, period, announce)
        folder = dataset.local_folder(name)
        approve([folder / file.name for file in files])
        if not dry_run:
            busy = f"{folder}: another run is downloading here. Let it finish."
            held.enter_context(alone(folder / DOWNLOAD_FOLDER / _LOCK, busy))
        with naming_input(folder):
            copies = [LocalCopy(file, folder) for file in files]
        left = _bytes_left(copies)
        announce(f"{wiki} {name}, {dataset.title}: {_amounts(files, left, folder)}.")
        for remark in _remarks(files, text, period, None if wanted else name) if left else ():
            announce(remark)
        if shortage := _shortage(folder, left):
            if not dry_run:
                raise InputError(shortage)
            announce(f"warning: {shortage}")
        if not dry_run:
            _transfer(copies, server, folder, progress)
    return [copy.path for copy in copies]


def _check_period(
    dataset: Dataset, name: str, files: Sequence[Published], period: Period, announce: Callable[[str], None]
) -> None:
    end = dataset.end(name)
    reach = f"the dump {name} ends with {end - timedelta(days=1):%Y-%m-%d}"
    if period.start and period.start >= end:
        raise InputError(f"{reach}, before --from. Choose a later one, or use `wikiquake fetch`.")
    if not files:
        raise InputError(f"the dump {name} has no file for this period. Check --from and --to.")
    if period.end and period.end > end:
        announce(f"warning: {reach}, before --to. `wikiquake fetch` gets later edits.")
    # A wiki's first years may really have such gaps.
    if missing := dataset.missing_months(name, files):
        announce(
            f"warning: the dump {name} has no file for {counted(len(missing), 'month')}, first {missing[0]:%Y-%m}. "
            "Unless the wiki had no edits then, try another --dump or --dumps-url."
        )


def _amounts(files: Sequence[Published], left: int, folder: Path) -> str:
    about = "" if all(file.size.is_exact for file in files) else "about "
    whole = f"{counted(len(files), 'file')}, {about}{decimal(sum(file.size.bytes for file in files))}"
    return f"{whole}; {about}{decimal(left)} to download to {folder}" if left else f"{whole}; already in {folder}"


def _shortage(folder: Path, needed: int) -> str | None:
    free = shutil.disk_usage(next(filter(Path.exists, (folder, *folder.absolute().parents)))).free
    if needed <= free:
        return None
    return f"{folder}: the disk has only {decimal(free)} free for {decimal(needed)}. Give --downloads on a larger one."


def _remarks(files: Sequence[Published], text: bool, period: Period, latest: str | None) -> list[str]:
    remarks = []
    if text and period != Period():
        remarks.append("exports divide by page, so any period needs them all. --no-text takes less, but has no links.")
    if not files[0].sha256:
        remarks.append("no checksums are published for these files, so sizes and bzip2's own checks stand in.")
    if latest:
        remarks.append(f"to resume this dump once there is a newer one, give --dump {latest}.")
    return remarks


def _transfer(copies: Sequence[LocalCopy], server: Server, folder: Path, progress: Progress) -> None:
    total = sum(copy.published.size.bytes for copy in copies)

    def report() -> None:
        left = _bytes_left(copies)
        progress(f"Downloading, {decimal(left)} left" if left else "Verifying", total - left, total)

    mark = folder / DOWNLOAD_FOLDER / UNFINISHED
    try:
        names = {copy.path.name for copy in copies}
        others = _awaited(mark) - names
        _mark_awaited(mark, others | names)
        complete_all((copy for copy in copies if not copy.is_verified), server, report)
        _mark_awaited(mark, others)
        for copy in copies:  # Also those that were there before.
            copy.check_start(copy.path)
    except (DownloadError, InputError):
        raise
    except OSError as error:
        raise OSError(f"{folder}: {error.strerror or error}. Put that right and run again to resume.") from error


def _awaited(mark: Path) -> set[str]:
    """The files that unfinished downloads asked for. An empty mark, as 0.1.0 left, tells only of those begun."""
    if not mark.exists():
        return set()
    begun = {part.stem for part in mark.parent.glob("*.part") if not part.name.startswith(".")}
    names = set(mark.read_text(encoding="utf-8").splitlines()) or begun
    return {name for name in names if name in begun or not (mark.parent.parent / name).exists()}


def _mark_awaited(mark: Path, names: set[str]) -> None:
    if not names:
        mark.unlink()
        return
    with atomic_write(mark) as file:
        file.write("\n".join(sorted(names)).encode())


def _bytes_left(copies: Sequence[LocalCopy]) -> int:
    return sum(copy.bytes_left for copy in copies)
