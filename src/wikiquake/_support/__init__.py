"""Plumbing that knows nothing of edits or events."""
