"""Emulators. `base` handles labels and files; the rest work on plain arrays."""
