"""What kind of news a story is, and its category."""

from collections import Counter

from wikiquake.methods.fused.grouping.story import Story
from wikiquake.model.claims import KINDS, Kind
from wikiquake.model.events import Category
from wikiquake.signals.categories import category_of_pages

_PAGES_READ = 20
_KINDS: dict[Category | None, Kind] = {
    "sport": "sport",
    "entertainment": "culture",
    "science": "science",
    "disaster": "disaster",
}
_CATEGORIES: dict[Kind, Category] = {
    **dict.fromkeys(KINDS, "politics"),
    **{kind: category for category, kind in _KINDS.items() if category},
    "death": "biography",
    "business": "other",
}


def claimed_kind(story: Story) -> Kind | None:
    """A side page's death is not the story's."""
    kinds = Counter[Kind]()
    for page, claim in story.claims:
        kind = claim.latest.assertion.kind
        if kind == "death" and page is story.lead:
            return kind
        if kind and kind != "death":
            kinds[kind] += 2 if page is story.lead else 1
    return max(kinds, key=kinds.__getitem__, default=None)


def kind_and_category(story: Story) -> tuple[Kind | None, Category | None]:
    pages = dict.fromkeys([story.lead, *story.first_pages(_PAGES_READ)])
    claimed, category = claimed_kind(story), category_of_pages(page.votes for page in pages)
    kind = claimed if claimed == "death" else (story.lead.subject.kind or claimed or _KINDS.get(category))
    return kind, _CATEGORIES[kind] if kind and (kind in ("death", "disaster") or not category) else category
