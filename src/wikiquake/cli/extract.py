"""`wikiquake extract`."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from wikiquake._support.phrases import counted
from wikiquake.cli.contact import contact_for
from wikiquake.cli.options import ContactOption, CuesOption
from wikiquake.cli.reporting import say, showing_progress
from wikiquake.errors import InputError


def extract(
    output: Annotated[str, Option("--output", "-o", metavar="DIR", help="A new folder or URL, or one to resume.")],
    dumps: Annotated[
        list[str] | None,
        Argument(metavar="DUMP", help="XML dumps or mediawiki_history: files, folders or URLs. Or use --dump."),
    ] = None,
    start: Annotated[str | None, Option("--from", metavar="T", help="Keep edits from this UTC time or day.")] = None,
    end: Annotated[
        str | None, Option("--to", metavar="T", help="Keep edits to this time, or through this day.")
    ] = None,
    namespace: Annotated[
        list[str] | None, Option(metavar="N", help="A namespace's number, or all; repeatable. Default: 0, articles.")
    ] = None,
    words: Annotated[bool, Option("--words", help="Also keep the words that each edit added.")] = False,
    no_claims: Annotated[bool, Option("--no-claims", help="Do not read what each edit claims.")] = False,
    jobs: Annotated[int | None, Option(metavar="N", min=1, help="How many processes. Default: one a core.")] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")
    ] = None,
    wiki: Annotated[
        str | None, Option(metavar="NAME", help="The wiki to download, or that of dumps that name none.")
    ] = None,
    dump: Annotated[
        str | None, Option(metavar="DATE", help="First download the wiki's dump of this day or month, or the latest.")
    ] = None,
    no_text: Annotated[
        bool,
        Option("--no-text", help="Download the period's mediawiki_history, without links, not all the text exports."),
    ] = False,
    downloads: Annotated[str | None, Option(metavar="DIR", help="For the files. Default: wikiquake-downloads.")] = None,
    dumps_url: Annotated[str | None, Option(metavar="URL", help="A mirror of dumps.wikimedia.org.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say how much --dump would download.")] = False,
    contact: ContactOption = None,
    cues: CuesOption = None,
) -> None:
    """Turn dumps into Parquet tables of edits, links and claims, for detect; with --dump, download them first."""
    from wikiquake import extraction
    from wikiquake._support.locations import shown

    namespaces = parse_namespaces(namespace or ["0"])
    settings: dict[str, Any] = {"start": start, "end": end, "namespaces": namespaces, "words": words}
    settings |= {"claims": not no_claims, "wiki": wiki, "scheduler": scheduler}
    download_flags = {"--no-text": no_text, "--downloads": downloads, "--dumps-url": dumps_url, "--dry-run": dry_run}
    if dump is None and (stray := [flag for flag, value in download_flags.items() if value]):
        raise InputError(f"{stray[0]} is for downloading. Add --wiki and --dump, or leave it out.")
    if (dump is None) == (not dumps):
        raise InputError("give either dump files, or --wiki and --dump to download them.")
    files: Sequence[str | Path] = dumps or ()
    if dump is not None:
        from wikiquake.fetching.downloads import download
        from wikiquake.fetching.downloads.readiness import check_ready
        from wikiquake.wikitext.cues.own import using_cues

        if not wiki:
            raise InputError("--dump needs the wiki. Add --wiki, such as --wiki simplewiki.")
        if words and no_text:
            raise InputError("--words needs the text. Leave out either it or --no-text.")
        contact = contact_for(contact, dumps_url)
        # A bad cue file is refused before the download.
        with using_cues(cues), showing_progress() as progress:
            files = download(
                wiki,
                dump,
                downloads,
                text=not no_text,
                start=start,
                end=end,
                dumps_url=dumps_url,
                contact=contact,
                dry_run=dry_run,
                progress=progress,
                announce=say,
                approve=partial(check_ready, output=output, **settings),
            )
        if dry_run:
            return
    try:
        with showing_progress() as progress:
            done = extraction.extract(files, output, jobs=jobs, cues=cues, progress=progress, **settings)
    except InputError as error:
        # A rerun would find the download complete, and fail alike.
        if dump is None or not any(f"{Path(file).name}: " in str(error) for file in files):
            raise
        raise InputError(f"{error} To download it again, delete it and repeat this command.") from error
    skipped = f" ({done.skipped:,} finished earlier)" if done.skipped else ""
    read = f"{counted(done.pages, 'page')} in {counted(done.files, 'file')}"
    say(f"{shown(output)} holds {counted(done.revisions, 'revision')}, from {read}{skipped}")
    if not done.revisions:
        say("warning: no revision was kept. Check --from, --to and --namespace.")


def parse_namespaces(given: list[str]) -> list[int] | None:
    names = [name.strip().lower() for names in given for name in names.split(",")]
    if wrong := [name for name in names if name != "all" and not (name.isdecimal() and len(name) < 10)]:
        raise InputError(f"--namespace {wrong[0]}: give a number, such as 0 for articles or 1 for talk, or all.")
    return None if "all" in names else list(map(int, names))
