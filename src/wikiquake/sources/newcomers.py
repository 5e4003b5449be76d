"""A newcomer has an account that English Wikipedia would not yet have autoconfirmed."""

from datetime import timedelta

MIN_ACCOUNT_AGE = timedelta(days=4)
MIN_EDIT_COUNT = 10
