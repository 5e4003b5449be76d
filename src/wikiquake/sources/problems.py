"""What is wrong with an input: its malformed rows, and its name on any error."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from wikiquake.errors import InputError

MAX_MALFORMED_SHARE = 0.01


@dataclass
class InputProblems:
    unit: str = "line"
    count: int = 0
    _first: tuple[int, str] | None = None

    def add(self, position: int, cause: str, count: int = 1) -> None:
        """Note `count` malformed rows, the first of them at `position`."""
        self.count += count
        if self._first is None or position < self._first[0]:
            self._first = (position, cause)

    def include(self, other: "InputProblems") -> None:
        if other._first:
            self.add(*other._first, other.count)

    @property
    def first(self) -> str | None:
        return f"{self.unit} {self._first[0]}: {self._first[1]}" if self._first else None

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
