"""Wikimedia's `mediawiki_history` dumps: headerless TSV whose layout is told by its number of columns."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from wikiquake.errors import InputError
from wikiquake.sources.files.input_file import InputFile, count_byte
from wikiquake.sources.newcomers import MIN_ACCOUNT_AGE, MIN_EDIT_COUNT
from wikiquake.sources.options import ReadOptions
from wikiquake.sources.problems import IMPORTED, InputProblems, truncated
from wikiquake.sources.tables.conversion import to_edit_table


@dataclass(frozen=True)
class _Layout:
    """Where each group of columns starts, counted from 0."""

    event_entity: int
    user_text_historical: int
    page_id: int
    revision_id: int
    is_cross_wiki: int | None = None

    def positions(self) -> dict[str, int]:
        groups = {
            self.event_entity: {"entity": 0, "timestamp": 2, "comment": 3},
            self.user_text_historical: {"user": 0, "user_now": 1, "bot_by": 6},
            self.page_id: {"page_id": 0, "title": 1, "title_now": 2, "namespace": 3, "namespace_now": 5},
            self.revision_id: {"rev_id": 0, "parent_id": 1, "minor": 2, "size": 5, "delta": 6, "sha1": 7, "tags": 17},
        }
        found = {name: start + step for start, group in groups.items() for name, step in group.items()}
        found |= {"wiki": 0, "deleted": self.revision_id + 10}
        found |= {"registered": self.page_id - 5, "edit_count": self.page_id - 2}
        if self.is_cross_wiki is not None:
            found["cross_wiki"] = self.is_cross_wiki
        return dict(sorted(found.items(), key=lambda column: column[1]))


_LAYOUTS = {
    70: _Layout(1, 6, 23, 52),
    74: _Layout(1, 6, 25, 56),
    76: _Layout(1, 7, 26, 58),
    78: _Layout(2, 8, 28, 60, 22),
}
_ENTITIES = {"revision", "page", "user"}


def is_history(file: InputFile) -> bool:
    cells = _first_cells(file)
    return len(cells) >= min(_LAYOUTS) and not _ENTITIES.isdisjoint(cells[1:3])


def check_layout(width: int) -> None:
    if width not in _LAYOUTS:
        raise InputError(
            f"this mediawiki_history layout has {width} columns; the known ones have {', '.join(map(str, _LAYOUTS))}. "
            "Another copy of it would be no different. Upgrade wikiquake, or use an earlier dump, "
            "the exports with text, or `wikiquake fetch`."
        )


def history_batches(file: InputFile, options: ReadOptions, problems: InputProblems) -> Iterator[pl.DataFrame]:
    """The revisions that are no edits of the wiki's pages are counted as left out."""
    width = len(_first_cells(file))
    check_layout(width)
    return (_read_block(block, line, width, problems) for line, block in file.line_blocks())


def _first_cells(file: InputFile) -> list[str]:
    return file.head_text.lstrip("\r\n").partition("\n")[0].split("\t")


def _read_block(block: bytes, first_line: int, width: int, problems: InputProblems) -> pl.DataFrame:
    if count_byte(block, b"\t") != count_byte(block, b"\n") * (width - 1):
        block = _blank_broken_lines(block, first_line, width, problems)
    positions = _LAYOUTS[width].positions()
    try:
        cells = pl.read_csv(
            block,
            has_header=False,
            separator="\t",
            quote_char=None,
            infer_schema=False,
            columns=list(positions.values()),
        )
    except pl.exceptions.ComputeError as error:
        raise UnicodeError from error
    cells.columns = list(positions)
    # No user's name holds ">", which an import puts between the other wiki and the name there.
    is_imported = pl.col("user").str.contains(">", literal=True) | pl.col("user_now").str.contains(">", literal=True)
    if "cross_wiki" in positions:
        is_imported |= pl.col("cross_wiki") == "true"
    revisions = (
        cells.lazy()
        .with_row_index("line", first_line)
        .filter(pl.col("entity") == "revision")
        .with_columns(
            user=pl.coalesce("user", "user_now"),
            title=pl.coalesce("title", "title_now").str.replace_all("_", " ", literal=True),
            namespace=pl.coalesce("namespace", "namespace_now"),
            # The dump's other reason, "name", also holds for people called Talbot.
            bot=pl.col("bot_by").str.contains("group", literal=True).fill_null(False),
            new=pl.col("parent_id").is_in(["0", "0.0"]),
            tags=pl.col("tags").fill_null(""),
            newcomer=_is_newcomer(),
            left_out=pl.when(is_imported)
            .then(pl.lit(IMPORTED))
            .when(pl.col("deleted") == "true")
            .then(pl.lit("revision of deleted pages")),
        )
        .collect()
    )
    problems.left_out.update(dict(revisions["left_out"].drop_nulls().value_counts().iter_rows()))
    revisions = revisions.filter(pl.col("left_out").is_null()).drop("left_out", "deleted")
    return to_edit_table(revisions, ReadOptions(), problems, revisions["line"].item, prefixed=False)


def _is_newcomer() -> pl.Expr:
    """The count is that at the time of the edit. The oldest accounts have no date of registration."""
    now, registered = (
        pl.col(name).str.head(19).str.to_datetime("%Y-%m-%d %H:%M:%S", strict=False, cache=False)
        for name in ("timestamp", "registered")
    )
    has_few_edits = pl.col("edit_count").cast(pl.Float64, strict=False) < MIN_EDIT_COUNT
    return (now - registered < MIN_ACCOUNT_AGE).fill_null(False) | has_few_edits


def _blank_broken_lines(block: bytes, first_line: int, width: int, problems: InputProblems) -> bytes:
    """Count the lines of another width and empty their cells, so that the others keep their line numbers."""
    lines = block.split(b"\n")
    for index, line in enumerate(lines):
        cells = line.count(b"\t") + 1
        if cells == width:
            continue
        if line.strip():
            if index == len(lines) - 1:
                raise truncated(first_line + index)
            problems.add(first_line + index, f"the layout has {width} cells and this row has {cells}")
        lines[index] = b"\t" * (width - 1)
    return b"\n".join(lines)
