"""Which of a table's columns are the edit table's."""

import re
from collections.abc import Iterable, Mapping

from wikiquake.errors import InputError
from wikiquake.model.edits import REQUIRED, SCHEMA
from wikiquake.model.times import is_time

# Other names of each column, the most specific first. Letter case and punctuation do not count.
_OTHER_NAMES = {
    "timestamp": "rev_timestamp revision_timestamp event_timestamp rc_timestamp rev_dt edit_timestamp edit_time "
    "timestamp_utc datetime dt meta_dt ts time created_at date",
    "wiki": "wiki_db wiki_id database dbname server_name domain meta_domain channel site project language lang",
    "namespace": "page_namespace_historical page_namespace namespace_id rc_namespace page_ns wp_namespace ns",
    "title": "page_title_historical page_title rc_title page page_name article article_title",
    "user": "event_user_text_historical event_user_text user_text rev_user_text rc_user_text user_name actor_name "
    "performer_user_text contributor_username contributor_name editor contributor author",
    "bot": "is_bot is_robot robot rc_bot user_is_bot performer_is_bot",
    "minor": "is_minor minor_edit is_minor_edit rev_minor_edit revision_minor_edit rc_minor",
    "new": "is_new rc_new new_page is_new_page",
    "delta": "revision_text_bytes_diff size_diff bytes_diff byte_diff bytes_changed size_change change_size change",
    "size": "revision_text_bytes rev_len rev_size rc_new_len new_len new_length length_new new_size length bytes",
    "comment": "event_comment rev_comment comment_text edit_summary summary",
    "tags": "revision_tags rev_tags",
    "page_id": "rev_page rc_cur_id article_id",
    "rev_id": "revision_id rc_this_oldid revision_new",
    "parent_id": "rev_parent_id revision_parent_id rc_last_oldid old_revid revision_old",
    "sha1": "rev_sha1 revision_text_sha1",
    "item": "wikibase_item wikibase_item_id wikidata_id qid",
    # These are not kept, but tell `delta`, `new`, the ids, an anonymous user and what is an edit.
    "old_size": "rc_old_len old_len old_length length_old",
    "revision": "",
    "ip": "contributor_ip user_ip editor_ip",
    "type": "",
    "rc_type": "rc_source",
    # Nor are these, the changed lines of wikitext, which tell the claims.
    "added": "added_text text_added added_lines",
    "removed": "removed_text text_removed removed_lines deleted_text",
}
_SHOWN_NAMES = 15
_IRC_LINE = re.compile(r"\[\[.{1,300}\]\].{0,30}https?://\S+.{0,20}\*.{1,100}\*")


def _key(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).lower()


_KEYS = {
    ours: [_key(name) for name in (ours, *_OTHER_NAMES.get(ours, "").split())] for ours in (*SCHEMA, *_OTHER_NAMES)
}


def recognise(names: Iterable[str], mapping: Mapping[str, str]) -> dict[str, str]:
    """Our name and the table's name of every column that is recognised or mapped."""
    names = list(names)
    by_key = {_key(name): name for name in reversed(names)}
    found = {}
    for ours, theirs in mapping.items():
        if name := theirs if theirs in names else by_key.get(_key(theirs)):
            found[ours] = name
    free = {key: name for key, name in by_key.items() if name not in found.values()}
    for ours, keys in _KEYS.items():
        if ours not in found and (key := next((key for key in keys if key in free), None)):
            found[ours] = free[key]
    if "timestamp" not in mapping and _key(found.get("timestamp", "")) == "time" and "date" in free:
        found["date"] = free["date"]
    return found


def require(names: list[str], mapping: Mapping[str, str], sample: str = "") -> dict[str, str]:
    """Like `recognise`, but refuses a table that lacks a required or mapped column. `sample` may show why."""
    found = recognise(names, mapping)
    missing = [ours for ours in dict.fromkeys((*REQUIRED, *mapping)) if ours not in found]
    if (missing or "timestamp" in mapping) and (time := next(filter(is_time, names[:_SHOWN_NAMES]), None)):
        raise InputError(f"the table has no header: {time!r} is a time. Add a first line that names the columns.")
    if missing and _IRC_LINE.search(sample):
        raise InputError("these are raw lines of the IRC feed. Split them into the columns timestamp, title and user.")
    if missing:
        wanted = ", ".join(repr(mapping.get(ours, ours)) for ours in missing)
        present = ", ".join(repr(name[:40]) for name in names[:_SHOWN_NAMES]) + ", …" * (len(names) > _SHOWN_NAMES)
        raise InputError(
            f"missing column {wanted}; the columns are {present or 'none'}. "
            f"If one of them holds it, say which with --column {missing[0]}=NAME."
        )
    return found
