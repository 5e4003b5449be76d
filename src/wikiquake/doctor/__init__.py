"""Trying each service with the real clients, and checking its replies against what the code assumes."""

from wikiquake.doctor.checks import Finding
from wikiquake.doctor.run import Targets, examine

__all__ = ["Finding", "Targets", "examine"]
