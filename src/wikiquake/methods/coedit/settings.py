"""The parameters of `coedit`."""

from dataclasses import dataclass

from wikiquake.methods.parameters import fill_defaults, require_at_least


@dataclass(frozen=True, kw_only=True)
class CoeditSettings:
    """None takes the corrected or the published default; see docs/papers.md."""

    as_published: bool = False
    slot_hours: float = 24
    # 0 reports once, at each slot's end.
    update_minutes: float = 0
    events_per_slot: int | None = None
    peeling_passes: int = 1
    min_page_editors: int | None = None
    # 0 is no limit.
    max_editor_pages: int | None = None
    weight_by_focus: bool | None = None
    split_components: bool | None = None
    ignore_reverts: bool | None = None
    ignore_bots: bool | None = None
    merge_ipv6: bool | None = None

    def __post_init__(self) -> None:
        fill_defaults(
            self,
            self.as_published,
            # The paper found 168 events in 17 days.
            events_per_slot=(10, 20),
            min_page_editors=(1, 3),
            # An editor of more pages is sweeping or patrolling, and would tie unrelated stories together.
            max_editor_pages=(0, 30),
            weight_by_focus=(False, True),
            split_components=(False, True),
            ignore_reverts=(False, True),
            ignore_bots=(False, True),
            merge_ipv6=(False, True),
        )
        require_at_least(self, whole=True, events_per_slot=1, peeling_passes=1, min_page_editors=1, max_editor_pages=0)
        require_at_least(self, whole=False, slot_hours=0.01, update_minutes=0)

    @property
    def slot_seconds(self) -> int:
        return round(self.slot_hours * 3600)

    @property
    def update_seconds(self) -> int:
        return max(1, round(self.update_minutes * 60))
