"""How a simulated wiki is known in any format and under any name: by its dates."""

from datetime import UTC, date, datetime

# In the future, so that nothing simulated is taken for something that happened.
DEFAULT_START = datetime(2040, 3, 5, tzinfo=UTC)


def is_simulated(day: date) -> bool:
    return day >= DEFAULT_START.date() > datetime.now(UTC).date()
