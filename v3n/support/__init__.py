"""What every stage may use: array helpers, errors, progress bars, threads and clusters."""
