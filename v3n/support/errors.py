"""What v3n raises when the input, not the program, is at fault."""

import warnings
from collections.abc import Iterable


class V3NError(ValueError):
    """Bad input. The message names the cause and the remedy."""


class V3NWarning(UserWarning):
    """Something was set aside, or a result deserves less trust than usual."""


def warn(message: str) -> None:
    warnings.warn(message, V3NWarning, stacklevel=3)


def listed(items: Iterable[object], most: int = 10) -> str:
    """Items for a message, cut short when there are many."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def check_choice(name: str, value: object, choices: Iterable[object]) -> None:
    if value not in list(choices):
        raise V3NError(f"{name} cannot be {value!r}. Choose from {listed(choices, 30)}.")
