"""The watch loop and its store."""
