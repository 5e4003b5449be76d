"""Edits in rows and columns: delimited text, frames, Parquet, extracted folders and the store."""
