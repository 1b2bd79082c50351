"""Runs with their labels: parameters, grids, reading, splitting."""
