"""The study: its budgets, its data, its cached fits, and the dissertation's own figures."""
