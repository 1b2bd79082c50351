"""Two fields of one simulator, with the second modelled given the first."""

from dataclasses import dataclass, replace

import numpy as np

from v3n.emulators.base import Emulator
from v3n.ensembles.ensemble import Ensemble
from v3n.support.arrays import Array
from v3n.support.errors import V3NError


@dataclass(frozen=True)
class Linked:
    """Second field = `slope` × first field + `remainder`, cell by cell.

    An error in the first emulator is thus an error in the second too, and calibration does not
    count the two fields as independent evidence.
    """

    first: Emulator
    remainder: Emulator
    slope: Array


def link(emulator: Emulator, first: Ensemble, second: Ensemble) -> Linked:
    """Fit copies of `emulator` to the first field and to what it leaves of the second."""
    if not first.parameters.equals(second.parameters):
        raise V3NError("The two ensembles have different runs. Give two outputs of the same runs.")
    one, two = (
        first.values.astype(float),
        first.grid.cells(second.outputs, "The second field").astype(float),
    )
    if not np.isfinite(two).all():
        raise V3NError("The second field is masked where the first is not. Mask both alike.")
    fitted = replace(emulator).fit(first)
    space = fitted.fitted.space
    trend = np.linalg.qr(np.column_stack([np.ones(len(one)), space.theta(first.parameters)]))[0]
    # The slope between what a linear trend in θ leaves of each field.
    left, right = (Y - trend @ (trend.T @ Y) for Y in (one, two))
    squares = np.sum(left**2, axis=0)
    slope = (
        np.sum(left * right, axis=0) / (squares + 0.01 * squares.mean() + 1e-300) * first.varying
    )
    remainder = first.grid.label(two - slope * one, "run").rename(second.outputs.name)
    rest = Ensemble(
        first.parameters, remainder.assign_coords(run=first.outputs["run"]).drop_attrs(deep=False)
    )
    return Linked(fitted, replace(emulator, bounds=None).fit(rest), slope)
