"""Numbers in plain English, for evidence and messages."""

_HOUR = 3600


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration(seconds: int) -> str:
    if seconds < 2 * _HOUR:
        return counted(max(round(seconds / 60), 1), "minute")
    return f"{round(seconds / _HOUR)} hours" if seconds < 72 * _HOUR else f"{round(seconds / (24 * _HOUR))} days"
