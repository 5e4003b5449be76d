"""Edits in JSON: stream events, API replies and rows."""
