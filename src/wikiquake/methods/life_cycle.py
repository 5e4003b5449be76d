"""A story's life: it is founded, may be retracted and reinstated, and at last merges into another or ends."""

from dataclasses import dataclass

from msgspec.structs import replace

from wikiquake.model.events import Event, Status, moment


@dataclass(slots=True, eq=False)
class LifeCycle:
    """What a story keeps, whatever pages come and go."""

    id: str
    detected_at: int
    status: Status = "active"
    merged_into: str | None = None

    def retract(self) -> None:
        self.status = "retracted"

    def reinstate(self) -> None:
        self.status = "active"

    def merge_into(self, survivor: "LifeCycle") -> None:
        self.status, self.merged_into = "merged", survivor.id

    def end(self) -> None:
        """A retracted story stays retracted."""
        if self.status == "active":
            self.status = "ended"

    def stamp(self, event: Event) -> Event:
        """The event as the latest version of this story."""
        detected_at = moment(self.detected_at)
        return replace(event, id=self.id, detected_at=detected_at, status=self.status, merged_into=self.merged_into)
