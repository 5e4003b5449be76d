"""Whether a watched wiki has been silent for longer than is usual for it, while the stream ran."""

from collections.abc import Collection

import msgspec

from wikiquake._support.phrases import duration

_HOUR = 3600
_SHORTEST, _LONGEST = _HOUR, 72 * _HOUR
# Of a wiki whose habits are not known yet. It shrinks twice as fast as they become known.
_UNKNOWN = 12 * _HOUR
_TIMES_THE_LONGEST_PAUSE = 3
# A longer step of the stream's time is the stream's own pause, which says nothing of a wiki.
_LONGEST_STEP = 900


class _Habit(msgspec.Struct, array_like=True):
    """In seconds for which the stream has run."""

    since: int
    heard: int
    longest_pause: int = 0

    @property
    def tolerated(self) -> int:
        unknown = _UNKNOWN - 2 * (self.heard - self.since)
        return min(max(_SHORTEST, unknown, _TIMES_THE_LONGEST_PAUSE * self.longest_pause), _LONGEST)


class Silences(msgspec.Struct):
    run: int = 0
    habits: dict[str, _Habit] = {}

    def watch(self, wikis: Collection[str]) -> None:
        self.habits = {wiki: self.habits.get(wiki) or _Habit(self.run, self.run) for wiki in sorted(wikis)}

    def pass_time(self, seconds: int) -> None:
        self.run += min(seconds, _LONGEST_STEP)

    def hear(self, wiki: str) -> None:
        if habit := self.habits.get(wiki):
            habit.longest_pause, habit.heard = max(habit.longest_pause, self.run - habit.heard), self.run

    @property
    def trouble(self) -> str | None:
        """Its words stay the same while it lasts, so that it is said once."""
        silent = [
            f"{wiki} for over {duration(habit.tolerated // _HOUR * _HOUR)}"
            for wiki, habit in self.habits.items()
            if self.run - habit.heard > habit.tolerated
        ]
        if not silent:
            return None
        return f"the stream runs, but has had no edit of {' or of '.join(silent)}. Check the name given to --wiki."
