"""Choosing among events, for alerts, the dashboard and `Detection.filter` alike."""
