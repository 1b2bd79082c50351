"""The emulators by the names that commands and model files use."""

from v3n.emulators.base import Emulator
from v3n.emulators.gaussian.gp import GP
from v3n.emulators.gaussian.ppgp import PPGP
from v3n.emulators.neighbours.v3n import V3N
from v3n.emulators.plus.plus import V3NPlus
from v3n.emulators.predictor import BY_CELL
from v3n.ensembles.blocks import lazily
from v3n.files import models
from v3n.files.writing import PathLike
from v3n.support.errors import V3NError

METHODS: dict[str, type[Emulator]] = {kind.method: kind for kind in (V3NPlus, GP, PPGP, V3N)}


def load(path: PathLike, *, lazy: bool | None = None) -> Emulator:
    """Read a model that `Emulator.save` wrote. `lazy` is as in `Ensemble`."""
    header, arrays = models.read(path, BY_CELL, lazy)
    try:
        return METHODS[header["method"]].restore(header, {k: lazily(a) for k, a in arrays.items()})
    except (KeyError, TypeError) as error:
        raise V3NError(
            f"{path} is damaged or from a later v3n. Upgrade v3n, or fit again."
        ) from error
