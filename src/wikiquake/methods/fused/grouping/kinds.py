"""What kind of news a story is, and its category."""

from collections import Counter

from wikiquake.methods.fused.grouping.story import Story
from wikiquake.model.claims import Kind
from wikiquake.model.events import Category
from wikiquake.signals.categories import TITLES_READ, category_of_pages, in_agreement, story_votes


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
    pages = dict.fromkeys([story.lead, *story.first_pages(TITLES_READ)])
    claimed = claimed_kind(story)
    category = category_of_pages(story_votes(page.latest.title, page.votes) for page in pages)
    return in_agreement(claimed if claimed == "death" else story.lead.subject.kind or claimed, category)
