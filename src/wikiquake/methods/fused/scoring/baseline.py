"""How many editors a page usually has, so that a page that is always busy is not always news."""

import math
from dataclasses import dataclass, field

DAY = 24 * 3600
_DAYS_REMEMBERED = 14
# The last two days may be the story itself.
_DAYS_SKIPPED = 2
_MIN_DAYS = 3
# The log-odds of a page at its usual level. Set by hand: the labelled captures are too short to fit it.
_USUAL_LOG_ODDS = -2.0
# So many editors in half a day, and so many times the usual ones, give a confidence of 0.8. Set by hand.
_SURPRISING_EDITORS, _SURPRISING_TIMES, _SURPRISED_LOG_ODDS, _SURPRISE_SLOPE = 8, 2, 1.39, 3
# A crowd that writes nothing about these days is most likely quarrelling.
_BY_CLAIMS = {True: 0.5, None: 1, False: 2}


@dataclass
class Baselines:
    """Each followed page's daily peak of editors. A day on which it was not followed counts as none."""

    _days: dict[int, dict[int, int]] = field(default_factory=dict)
    _today: int = 0
    _usual: dict[int, float] = field(default_factory=dict)

    def begin_day(self, day: int, first_day: int) -> None:
        self._days = {past: peaks for past, peaks in self._days.items() if past >= day - _DAYS_REMEMBERED}
        self._today, self._days[day] = day, {}
        seen = max(min(day - first_day, _DAYS_REMEMBERED) - _DAYS_SKIPPED, _MIN_DAYS)
        self._usual = {}
        for past, peaks in self._days.items():
            if past < day - _DAYS_SKIPPED:
                for page, unreverted_editors in peaks.items():
                    self._usual[page] = self._usual.get(page, 0.0) + unreverted_editors / seen

    def usual(self, page: int, editors: int) -> float:
        """Note a page's editors, and give how many it usually has."""
        peaks = self._days[self._today]
        if editors > peaks.get(page, 0):
            peaks[page] = editors
        return self._usual.get(page, 0.0)


def discount_by_baseline(log_odds: float, editors: int, usual: float) -> float:
    """Lower a page's log-odds as far as its editors are usual."""
    return log_odds + (_USUAL_LOG_ODDS - log_odds) * min(1.0, usual / max(editors, 1))


def surprise(recent_editors: int, usual: float, *, has_claims: bool | None) -> float:
    """The log-odds from a page's own past alone. `has_claims` is None where nothing could have shown one."""
    needed = (_SURPRISING_EDITORS + _SURPRISING_TIMES * usual) * _BY_CLAIMS[has_claims]
    return _SURPRISED_LOG_ODDS + _SURPRISE_SLOPE * math.log(max(recent_editors, 1) / needed)
