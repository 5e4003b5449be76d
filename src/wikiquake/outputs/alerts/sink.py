"""What every destination of alerts offers."""

import hashlib
from typing import Protocol

from wikiquake.model.alerts import Alert


class DeliveryError(OSError):
    """An attempt failed. `retry_after` is in seconds. It is `permanent` if this very alert will never be taken."""

    def __init__(self, message: str, retry_after: float | None = None, permanent: bool = False) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        self.permanent = permanent


class Sink(Protocol):
    name: str
    """Fit for logs: it holds no secret."""
    id: str
    """The same for the same destination in every run."""

    def send(self, alert: Alert) -> None:
        """Make one attempt. Raises DeliveryError."""

    def close(self) -> None: ...


def sink_id(kind: str, address: str = "") -> str:
    return hashlib.blake2b(f"{kind}\n{address}".encode(errors="surrogatepass"), digest_size=16).hexdigest()
