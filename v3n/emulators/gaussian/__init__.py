"""Gaussian-process emulators, and the algebra that they share."""
