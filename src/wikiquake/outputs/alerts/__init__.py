"""How an alert reads and travels: to the terminal, a file or a webhook."""

from wikiquake.outputs.alerts.file import FileSink
from wikiquake.outputs.alerts.sink import DeliveryError, Sink
from wikiquake.outputs.alerts.terminal import TerminalSink
from wikiquake.outputs.alerts.webhooks import webhook

__all__ = ["DeliveryError", "FileSink", "Sink", "TerminalSink", "webhook"]
