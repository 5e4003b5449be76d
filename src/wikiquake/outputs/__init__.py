"""Events as text and files. Importing this is cheap: each format's libraries load when it is written."""

from wikiquake.outputs.formats import Format
from wikiquake.outputs.writing import check_output, write_events

__all__ = ["Format", "check_output", "write_events"]
