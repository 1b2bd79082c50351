"""A shallow-ice model of Antarctica under a warmer ocean. Units: metres, years, pascals.

Grounded ice deforms (Glen's law, n = 3) and slides (Weertman's law, u = C τ²). It crosses the
grounding line at Schoof's boundary-layer flux, throttled by the shelf in front of it. Shelves
spread, melt from below and calve. The bed relaxes towards isostasy.
"""

from dataclasses import dataclass

import numba
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

Grid = NDArray[np.float64]

LEVELS = {
    "OCFAC": [0.1, 0.3, 1.0, 3.0, 10.0],
    "CALV": [0.3, 0.7, 1.0, 1.3, 1.7],
    "CRH": [1e-9, 3e-9, 1e-8, 3e-8, 1e-7],
    "TAU": [1000.0, 2000.0, 3000.0, 5000.0, 7000.0],
}

YEARS = 5000
DX = 32e3
DT = 2.0
SLOW_STEPS = 25  # The bed and the snowfall change slowly: update them every 50 years.
ICE, SEA, MANTLE = 910.0, 1028.0, 3370.0
RHO_G = ICE * 9.81
GLEN_A = 1e-17
HARD_BED = 5e-10
MAX_DIFFUSIVITY = 0.23 * DX**2 / DT  # Explicit steps are stable below 0.25.
ENHANCEMENT = 3.0  # Warm, aligned ice near the bed shears more easily.
DEFORMATION = 0.4 * ENHANCEMENT * GLEN_A * RHO_G**3
SCHOOF = (GLEN_A * RHO_G**4 * (1 - ICE / SEA) ** 3 / 64) ** (2 / 3)
SHELF_BREAK = -1800.0


@dataclass(frozen=True)
class Continent:
    """The starting state, as (y, x) arrays."""

    bed: Grid
    thickness: Grid
    latitude: Grid
    longitude: Grid


@dataclass(frozen=True)
class IceSheet:
    """The final state, and the volumes in m³ gained and lost on the way."""

    bed: Grid
    thickness: Grid
    snowfall: float
    melted: float
    calved: float


def simulate(
    start: Continent, *, OCFAC: float, CALV: float, CRH: float, TAU: float, years: int = YEARS
) -> IceSheet:
    """Run the model: shelf-melt factor, calving factor, sediment sliding, bed relaxation time."""
    bed, thickness = start.bed.copy(), start.thickness.copy()
    first_load = _load(bed, thickness)
    # Sediment lies where the bed would be under the sea even with the ice taken off.
    sediment = np.clip(-(bed + gaussian_filter(first_load, 3)) / 300 + 0.5, 0, 1)
    sliding = HARD_BED + CRH * gaussian_filter(sediment, 1)
    # Circumpolar deep water reaches the Amundsen and Bellingshausen seas most easily.
    west_of_amundsen = (start.longitude + 105 + 180) % 360 - 180
    melt = OCFAC * (0.12 + 0.48 * np.exp(-((west_of_amundsen / 30) ** 2)))
    calving = np.where(start.bed < SHELF_BREAK, np.inf, CALV)
    calving[(start.thickness > 0) & np.isinf(calving)] = CALV
    budget = np.zeros(3)
    for _ in range(round(years / (DT * SLOW_STEPS))):
        surface = np.maximum(bed + thickness, (1 - ICE / SEA) * thickness)
        air = 34.46 - 0.00914 * surface - 0.68775 * np.abs(start.latitude)
        snow = 1.0 * 2 ** (air / 10)
        _advance(thickness, bed, sliding, snow, melt, calving, budget)
        equilibrium = start.bed - gaussian_filter(_load(bed, thickness) - first_load, 3)
        bed += (equilibrium - bed) * -np.expm1(-DT * SLOW_STEPS / TAU)
    return IceSheet(bed, thickness, *(budget * DX**2))


def flotation_thickness(bed: Grid) -> Grid:
    return np.maximum(-bed, 0) * SEA / ICE


def _load(bed: Grid, thickness: Grid) -> Grid:
    """The weight of ice or water on the bed, in metres of mantle."""
    return np.maximum(ICE * thickness, -SEA * bed) / MANTLE


@numba.njit(fastmath=True, inline="always", error_model="numpy")
def _flux(
    h_a: float, h_b: float, bed_a: float, bed_b: float, drop: float, across: float, sliding: float
) -> float:
    """Ice flux in m²/yr from cell a to its neighbour b, whose surface is `drop` lower."""
    above_a, above_b = h_a + bed_a * SEA / ICE, h_b + bed_b * SEA / ICE
    if above_a < 0 and above_b < 0:
        return MAX_DIFFUSIVITY * (h_a - h_b) / DX
    h = 0.5 * (h_a + h_b)
    slope2 = (drop * drop + across * across) / DX**2
    diffusivity = h**3 * (DEFORMATION * h * h * slope2 + sliding * RHO_G**2 * np.sqrt(slope2))
    flux = diffusivity / (1 + diffusivity / MAX_DIFFUSIVITY) * drop / DX
    if above_a < 0 or above_b < 0:
        line = above_a / (above_a - above_b)
        h_line = max(-(bed_a + line * (bed_b - bed_a)) * SEA / ICE, 1.0)
        h_shelf, seaward = (h_b, 1.0) if above_b < 0 else (h_a, -1.0)
        unbuttressed = max(1 - h_shelf / h_line, 0.0)
        schoof = SCHOOF * (sliding * h_line**13) ** (1 / 3) * unbuttressed**2
        flux = seaward * max(seaward * flux, schoof)
    return flux


@numba.njit(fastmath=True, inline="always", error_model="numpy")
def _moved(flux: float, h_a: float, h_b: float) -> float:
    """Thickness moved in a step: at most a quarter of the giving cell, so none goes negative."""
    return min(max(flux * DT / DX, -0.25 * h_b), 0.25 * h_a)


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _advance(
    h: Grid, bed: Grid, sliding: Grid, snow: Grid, melt: Grid, calving: Grid, budget: Grid
) -> None:
    rows, columns = h.shape
    for _ in range(SLOW_STEPS):
        s = np.maximum(bed + h, (1 - ICE / SEA) * h)
        old = h.copy()
        for j in range(1, rows - 1):
            for i in range(1, columns - 1):
                if i < columns - 2 and old[j, i] + old[j, i + 1] > 0:
                    across = 0.25 * (s[j + 1, i] + s[j + 1, i + 1] - s[j - 1, i] - s[j - 1, i + 1])
                    a, b, drop = old[j, i], old[j, i + 1], s[j, i] - s[j, i + 1]
                    c = 0.5 * (sliding[j, i] + sliding[j, i + 1])
                    moved = _moved(_flux(a, b, bed[j, i], bed[j, i + 1], drop, across, c), a, b)
                    h[j, i] -= moved
                    h[j, i + 1] += moved
                if j < rows - 2 and old[j, i] + old[j + 1, i] > 0:
                    across = 0.25 * (s[j, i + 1] + s[j + 1, i + 1] - s[j, i - 1] - s[j + 1, i - 1])
                    a, b, drop = old[j, i], old[j + 1, i], s[j, i] - s[j + 1, i]
                    c = 0.5 * (sliding[j, i] + sliding[j + 1, i])
                    moved = _moved(_flux(a, b, bed[j, i], bed[j + 1, i], drop, across, c), a, b)
                    h[j, i] -= moved
                    h[j + 1, i] += moved
        for j in range(1, rows - 1):
            for i in range(1, columns - 1):
                here = h[j, i]
                if here <= 0 and bed[j, i] < 0:
                    continue
                melted = calved = 0.0
                here += snow[j, i] * DT
                if here * ICE < -bed[j, i] * SEA:
                    # Deeper drafts meet warmer water; thin shelves break up.
                    melted = min(melt[j, i] * (0.3 + here / 400) * DT, here)
                    frail = max(1 - here / 250, 0.0)
                    beyond_break = np.isinf(calving[j, i])
                    calved = here if beyond_break else 1.8 * calving[j, i] * frail * DT
                    calved = min(calved, here - melted)
                h[j, i] = here - melted - calved
                budget[0] += snow[j, i] * DT
                budget[1] += melted
                budget[2] += calved
