"""How long to wait before trying again.

Not tenacity, which repeats a call until it returns. Most of our loops never return: they yield while they wait,
and start counting afresh whenever they get further.
"""

LONGEST_SECONDS = 300.0
# Far past any longest wait, and short of a float's overflow.
_MAX_DOUBLINGS = 64


def backoff_seconds(failures: int, first: float, longest: float = LONGEST_SECONDS) -> float:
    """The wait after so many failures in a row: `first` after one, and twice as long after each further one."""
    return min(first * 2.0 ** min(failures - 1, _MAX_DOUBLINGS), longest)
