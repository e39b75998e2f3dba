"""Counts for one tile, by rows or by bit columns. Nothing here knows a measure or a thread."""
