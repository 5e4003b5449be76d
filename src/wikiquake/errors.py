"""What wikiquake raises and warns about."""


class InputError(ValueError):
    """Bad input or usage. The message names the file, the cause and the fix; the command exits with 2."""


class SkippedRowsWarning(UserWarning):
    """A few malformed rows were left out of an otherwise readable input."""
