"""Find real-world events in Wikipedia's edits."""
