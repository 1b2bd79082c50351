"""Turning notebooks into a book, for the study and for reports alike."""
