"""Events as JSON Lines, exactly as they are."""

import re
from collections.abc import Iterable

import msgspec

from wikiquake.model.detection import Detection
from wikiquake.outputs.untrusted import HIDDEN_CONTROLS

_CONTROL = re.compile(f"[{HIDDEN_CONTROLS}]")


def render(detection: Detection) -> bytes:
    return json_lines(detection.events)


def json_lines(records: Iterable[object]) -> bytes:
    lines = msgspec.json.Encoder().encode_lines(records).decode()
    return _CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", lines).encode()
