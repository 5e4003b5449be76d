"""What is wrong with an input: its malformed rows, what else is left out, and its name on any error."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from wikiquake.errors import InputError
from wikiquake.model.detection import InputSummary

MAX_MALFORMED_SHARE = 0.01
IMPORTED = "revision imported from other wikis"


@dataclass
class InputProblems:
    unit: str = "line"
    count: int = 0
    _first: tuple[int, str] | None = None
    left_out: Counter[str] = field(default_factory=Counter)
    """As in `InputSummary`. Unlike malformed rows, these never refuse an input."""

    def add(self, position: int, cause: str, count: int = 1) -> None:
        """Note `count` malformed rows, the first of them at `position`."""
        self.count += count
        if self._first is None or position < self._first[0]:
            self._first = (position, cause)

    def leave_out(self, what: str, count: int, position: int, value: object) -> None:
        """Count what is passed over. Its phrase gains the first example."""
        example = f"{what} (first, {self.unit} {position}: {str(value)[:40]!r})"
        self.left_out[next((phrase for phrase in self.left_out if phrase.startswith(f"{what} (")), example)] += count

    @property
    def first(self) -> str | None:
        return f"{self.unit} {self._first[0]}: {self._first[1]}" if self._first else None

    def summary(self, name: str, file_format: str, size: int | None, edits: int) -> InputSummary:
        return InputSummary(
            name=name,
            format=file_format,
            bytes=size,
            edits=edits,
            malformed=self.count,
            first_problem=self.first,
            left_out=dict(self.left_out),
        )

    def refuse_if_many(self, good_rows: int) -> None:
        total = good_rows + self.count
        if self.count > MAX_MALFORMED_SHARE * total:
            raise InputError(
                f"{self.count:,} of {total:,} rows are malformed, over the limit of {MAX_MALFORMED_SHARE:.0%}. "
                f"Correct or remove them. The first is {self.first}."
            )


def truncated(line: int) -> InputError:
    return InputError(f"the file is truncated: it ends inside the record at line {line}. Copy it again or remove that.")


@contextmanager
def naming_input(name: object, encoding: str = "") -> Iterator[None]:
    """Put the input's name in front of whatever goes wrong with it. `encoding` is one that the user can change."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    except UnicodeError as error:
        if not encoding:
            raise InputError(f"{name}: this is not UTF-8 text. Save it as UTF-8.") from error
        raise InputError(
            f"{name}: this is not {encoding} text. Give its encoding with --encoding, such as cp1252 or utf-16."
        ) from error
    except OSError as error:
        raise InputError(f"{name}: {(error.strerror or str(error)).lower()}. Check the path.") from error
