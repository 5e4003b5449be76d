"""An alert as Slack and Discord take it. Text from the wiki can neither ping, link nor format."""

import re
from collections.abc import Callable, Iterator
from typing import Any

import msgspec

from wikiquake.model.alerts import Alert
from wikiquake.outputs.alerts.message import Message, Phrase, compose, is_urgent, shortened
from wikiquake.outputs.table import SEPARATOR

_Object = dict[str, Any]

# Slack's advice for `text`, and just under Discord's limit for a description, both in UTF-16 units.
_MAX_BODY_UNITS = 4000
# Discord allows 256 units, and an escape or an emoji takes two.
_MAX_TITLE_CHARACTERS = 120
_RED, _BLUE, _GREY = 0xD73A49, 0x3366CC, 0x72777D
# Where a space of no width keeps a mention, a bare address or a Markdown link from being recognised.
_TRIGGER = re.compile(r"(?<=@)|(?<=:)(?=//)|(?<=\])(?=\()|(?<=\bwww)(?=\.)", re.IGNORECASE)
# Discord's other syntax needs the start of a line, where the wiki's text never stands.
_DISCORD_SYNTAX = re.compile(r"[\\*_~`|\[\]<>]")
_SLACK_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def slack_body(alert: Alert) -> bytes:
    """Rich text, whose text Slack never parses. `text` is for notifications, and for servers without blocks."""
    message = compose(alert)
    bold = {"style": {"bold": True}}
    heading = [_element(Phrase(f"{message.kind}: ")) | bold, _element(message.headline) | bold]
    parts = [_part("section", heading)]
    for label, phrases in message.rows.items():
        elements = [element for phrase in phrases for element in (_element(Phrase(SEPARATOR)), _element(phrase))]
        parts.append(_part("section", [_element(Phrase(f"{label}: ")) | bold, *elements[1:]]))
    parts.append(_part("section", [_element(Phrase(SEPARATOR.join(message.facts)))]))
    text = _slack_text(Phrase(f"{message.kind}: {message.headline.text}"))
    text += _fitted(_pieces(message, "{}: ", _slack_text), _MAX_BODY_UNITS - _units(text))
    return msgspec.json.encode(
        {
            "text": text,
            "blocks": [{"type": "rich_text", "block_id": alert.key, "elements": parts}],
            "parse": "none",
            "mrkdwn": False,
            "unfurl_links": False,
            "unfurl_media": False,
        }
    )


def discord_body(alert: Alert) -> bytes:
    """One embed, because Discord unfurls no link inside one."""
    message = compose(alert)
    title = shortened(f"{message.kind}: {message.headline.text}", _MAX_TITLE_CHARACTERS)
    # A headline that the title cuts short is given whole.
    whole = (
        "" if title.endswith(message.headline.text) else f"**In full:** {_discord_text(Phrase(message.headline.text))}"
    )
    rows = _fitted(_pieces(message, "**{}:** ", _discord_text), _MAX_BODY_UNITS - _units(whole))
    embed = {
        "title": _discord_text(Phrase(title)),
        "description": (whole + rows).lstrip("\n"),
        "color": _GREY if alert.kind in ("retraction", "correction") else _RED if is_urgent(alert) else _BLUE,
        "timestamp": alert.at,
        "footer": {"text": f"wikiquake{SEPARATOR}{alert.key}"},
    }
    if message.headline.url:
        embed["url"] = message.headline.url
    return msgspec.json.encode({"embeds": [embed], "allowed_mentions": {"parse": []}})


def _part(kind: str, elements: list[_Object]) -> _Object:
    return {"type": f"rich_text_{kind}", "elements": elements}


def _element(phrase: Phrase) -> _Object:
    text = _defused(phrase.text)
    return {"type": "link", "text": text, "url": phrase.url} if phrase.url else {"type": "text", "text": text}


def _defused(text: str) -> str:
    return _TRIGGER.sub("\u200b", text)


def _slack_text(phrase: Phrase) -> str:
    text = _defused(phrase.text).translate(_SLACK_ESCAPES)
    return f"<{phrase.url.translate(_SLACK_ESCAPES)}|{text}>" if phrase.url else text


def _discord_text(phrase: Phrase) -> str:
    text = _defused(_DISCORD_SYNTAX.sub(r"\\\g<0>", phrase.text))
    return f"[{text}]({phrase.url})" if phrase.url else text


def _pieces(message: Message, label_form: str, spell: Callable[[Phrase], str]) -> Iterator[str]:
    """All but the headline, in pieces after any of which the message can end."""
    for label, (first, *others) in message.rows.items():
        yield f"\n{label_form.format(label)}{spell(first)}"
        yield from (SEPARATOR + spell(phrase) for phrase in others)
    yield "\n" + SEPARATOR.join(message.facts)


def _fitted(pieces: Iterator[str], room: int) -> str:
    text = ""
    for piece in pieces:
        if _units(text + piece) >= room:
            return text + "…"
        text += piece
    return text


def _units(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2
