"""Defaults and checks for the parameters of the papers' methods."""

from wikiquake.errors import InputError

_LARGEST = 10**9


def fill_defaults(method: object, as_published: bool, **published_and_corrected: tuple[object, object]) -> None:
    """Give each parameter left at None its published or its corrected value."""
    for name, (published, corrected) in published_and_corrected.items():
        if getattr(method, name) is None:
            object.__setattr__(method, name, published if as_published else corrected)


def require_at_least(method: object, *, whole: bool, **minimums: float) -> None:
    for name, minimum in minimums.items():
        value = getattr(method, name)
        numeric = isinstance(value, int if whole else int | float) and not isinstance(value, bool)
        if not (numeric and minimum <= value <= _LARGEST):
            kind = "a whole number" if whole else "a number"
            raise InputError(f"{name} must be {kind} from {minimum:g} to {_LARGEST:,}, not {value!r}")
