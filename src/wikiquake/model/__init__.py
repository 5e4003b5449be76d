"""The types that every part shares: the edit table, events, alerts, detections, periods and wikis."""
