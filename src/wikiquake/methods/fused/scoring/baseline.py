"""How many editors a page usually has, so that a page that is always busy is not always news."""

from dataclasses import dataclass, field

DAY = 24 * 3600
_DAYS_REMEMBERED = 14
# The last two days may be the story itself.
_DAYS_SKIPPED = 2
_MIN_DAYS = 3
# The log-odds of a page at its usual level. Set by hand: the labelled captures are too short to fit it.
_USUAL_LOG_ODDS = -2.0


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

    def discount_by_baseline(self, page: int, unreverted_editors: int, log_odds: float) -> float:
        """Note a page's editors, and lower its log-odds as far as they are usual."""
        peaks = self._days[self._today]
        if unreverted_editors > peaks.get(page, 0):
            peaks[page] = unreverted_editors
        usual = self._usual.get(page)
        return (
            log_odds + (_USUAL_LOG_ODDS - log_odds) * min(1.0, usual / max(unreverted_editors, 1))
            if usual
            else log_odds
        )
