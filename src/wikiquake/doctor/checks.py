"""Checks run side by side until a deadline, and what they find."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from wikiquake._support.background import Background
from wikiquake.action_api import ActionApi
from wikiquake.errors import InputError

REPORT_IT = "If the address is right, the service has changed: upgrade wikiquake, or report this output."
# A watch reads the age of news from clocks that agree to within a minute.
MAX_CLOCK_ERROR_SECONDS = 30
_MAX_FINDINGS = 16

Outcome = Literal["pass", "FAIL", "skip"]
Result = tuple[Outcome, str]


class Finding(NamedTuple):
    """A failure's text ends with the fix. `skip` says why something could not be told."""

    verdict: Outcome
    service: str
    text: str


@dataclass
class Check:
    """`run` is given the check itself, and sets its `api` if it uses one, so that a timeout can name the cause."""

    service: str
    run: Callable[["Check"], Iterator[Result]]
    api: ActionApi | None = field(default=None, init=False)


def run_checks(checks: Sequence[Check], seconds: float) -> Iterator[Finding]:
    """The findings in the order of the checks. A check that is unfinished after `seconds` fails."""
    deadline = time.monotonic() + seconds
    running = [(check, _start(check)) for check in checks]
    for check, results in running:
        try:
            while result := results.take(deadline - time.monotonic()):
                yield Finding(result[0], check.service, result[1])
            yield Finding("FAIL", check.service, _unfinished(check, seconds))
        except StopIteration:
            pass
        except (InputError, OSError) as error:
            yield Finding("FAIL", check.service, str(error))
        except Exception as error:
            yield Finding("FAIL", check.service, f"The client broke on a reply ({error!r}). {REPORT_IT}")
        finally:
            results.close()


def _start(check: Check) -> Background[Result]:
    return Background(lambda: check.run(check), _MAX_FINDINGS)


def _unfinished(check: Check, seconds: float) -> str:
    if check.api and (busy := check.api.busy):
        return f"{check.api.url} is still {busy} after {seconds:g} seconds. Give --contact, or try again later."
    return f"No full answer came in {seconds:g} seconds. Check the network and any proxy, or raise --timeout."


def judge_clock(ahead: int) -> Result:
    """`ahead` is the server's time less this machine's."""
    if abs(ahead) <= MAX_CLOCK_ERROR_SECONDS:
        return "pass", f"Its clock is within {MAX_CLOCK_ERROR_SECONDS} seconds of this machine's."
    return "FAIL", (
        f"Its clock is {abs(ahead):,} seconds {'ahead of' if ahead > 0 else 'behind'} this machine's. "
        "Set the one that is wrong, for example by turning on network time."
    )
