"""An alert for programs: one line of JSON."""

import msgspec

from wikiquake.model.alerts import Alert
from wikiquake.outputs.jsonl import json_lines

FORMAT_VERSION = 1


def json_line(alert: Alert) -> bytes:
    fields = msgspec.structs.asdict(alert)
    del fields["zone"]
    if alert.briefing is None:
        del fields["briefing"]
    if not alert.withdrawn:
        del fields["withdrawn"]
    return json_lines([{"format_version": FORMAT_VERSION, **fields}])


def line_start(key: str) -> bytes:
    """How the line of the alert with this key starts. No text can imitate it, since JSON escapes quotation marks."""
    return json_lines([{"format_version": FORMAT_VERSION, "key": key}]).removesuffix(b"}\n")
