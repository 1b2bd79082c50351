"""Independent priors on the parameters, cut to the design's range."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import qmc

from v3n.ensembles.space import ParameterSpace
from v3n.support.arrays import Array
from v3n.support.errors import V3NError, check_choice

Priors = Mapping[str, Any] | None


class Prior:
    """Maps uniform numbers to parameters.

    `priors` gives frozen `scipy.stats` distributions by name. Other parameters are uniform over
    the design's range, or over its logarithm where the design is on a log scale.
    """

    def __init__(self, space: ParameterSpace, priors: Priors = None) -> None:
        self.space, self._given = space, {}
        for name, distribution in (priors or {}).items():
            check_choice("A prior's parameter", name, space.names)
            if not hasattr(distribution, "ppf"):
                raise V3NError(
                    f"The prior of {name} is no distribution. Give one such as scipy.stats.norm(0, "
                    "1)."
                )
            axis = space.names.index(name)
            low, high = distribution.cdf([space.low[axis], space.high[axis]])
            if not high - low > 1e-6:
                raise V3NError(
                    f"The prior of {name} has no weight within the design's range, "
                    f"{space.low[axis]:g} to {space.high[axis]:g}. Widen it, or add runs."
                )
            self._given[axis] = distribution, low, high

    def values(self, uniform: Array) -> Array:
        values = self.space.from_unit(uniform)
        for axis, (distribution, low, high) in self._given.items():
            values[:, axis] = distribution.ppf(low + uniform[:, axis] * (high - low))
        return values.clip(self.space.low, self.space.high)

    def theta(self, uniform: Array) -> Array:
        """The same points in the emulator's unit cube."""
        return self.space.to_unit(self.values(uniform)) if self._given else uniform

    def table(self, uniform: Array) -> pd.DataFrame:
        return pd.DataFrame(self.values(uniform), columns=self.space.names)


def spread_out(count: int, dimensions: int, rng: np.random.Generator) -> Array:
    """Uniform numbers that fill the cube evenly."""
    if count < 1:
        raise V3NError(f"Cannot draw {count} points. Ask for 1 or more.")
    return qmc.Sobol(dimensions, rng=rng).random_base2(int(np.ceil(np.log2(count))))[:count]
