"""A zonal-mean ocean under an energy-balance atmosphere, from 1850 to 2006. SI units, °C.

Temperature and a CFC-like tracer are carried by wind-driven cells and an overturning whose
strength follows the vertical diffusivity and weakens as the north warms. They diffuse, and
convect where the column is unstable. The tracer is passive.
"""

from dataclasses import dataclass
from functools import cache

import numba
import numpy as np
from numpy.typing import NDArray
from scipy.special import exprel

Grid = NDArray[np.float64]

# The levels of the UVic design of Olson et al. (2012). L_wr is given as the equilibrium climate
# sensitivity, in K, that the longwave feedback yields.
LEVELS = {
    "K_bg": [0.1, 0.2, 0.3, 0.4, 0.5],
    "A_scl": [0.0, 0.75, 1.5, 2.25, 3.0],
    "L_wr": [
        *(1.142603, 1.635798, 2.152933, 2.620523, 3.109988),
        *(3.975975, 5.357663, 6.511768, 8.196427, 11.22938),
    ],
}

RADIUS = 6.371e6
STEPS_A_YEAR = 72
DT = 3.15576e7 / STEPS_A_YEAR
WATER = 4.1e6  # J / m³ K
AIR = 2e7  # J / m² K, with the land surface
OCEAN_SHARE = 0.72
EXCHANGE = 25.0  # W / m² K
FREEZING = -1.8
LONGWAVE = 2.0  # W / m² K
DOUBLING = 3.71  # W / m²

BAND_EDGES = np.radians(np.linspace(-90, 90, 101))
BANDS = (BAND_EDGES[1:] + BAND_EDGES[:-1]) / 2
BAND_AREA = 2 * np.pi * RADIUS**2 * np.diff(np.sin(BAND_EDGES))
FIRST_BAND, N_LATITUDES = 7, 77
WET = slice(FIRST_BAND, FIRST_BAND + N_LATITUDES)
LATITUDE = np.degrees(BANDS[WET])
LATITUDE_EDGES = np.degrees(BAND_EDGES[FIRST_BAND : FIRST_BAND + N_LATITUDES + 1])
LAYER = 50.0 + 30 * np.arange(13)
DEPTH_EDGES = np.concatenate([[0], np.cumsum(LAYER)])
DEPTH = DEPTH_EDGES[1:] - LAYER / 2
AREA = OCEAN_SHARE * BAND_AREA[WET]
VOLUME = np.outer(AREA, LAYER)


@dataclass(frozen=True)
class Ocean:
    """Means over 1955-2006 on (latitude, depth), and the heat budget of the run in joules."""

    temperature: Grid
    cfc: Grid
    heat_stored: float
    heat_received: float


def simulate(*, K_bg: float, A_scl: float, L_wr: float) -> Ocean:
    """Run the model: diffusivity in cm²/s, aerosol scaling, climate sensitivity in K."""
    first_air, first_sea = preindustrial(K_bg)
    air, sea, cfc = first_air.copy(), first_sea.copy(), np.zeros_like(first_sea)
    aerosol_pattern = 0.4 + np.exp(-(((np.degrees(BANDS) - 40) / 22) ** 2))
    aerosol_pattern /= np.average(aerosol_pattern, weights=BAND_AREA)
    received, kept = 0.0, []
    for year in range(1850, 2007):
        greenhouse = 2.7 * np.expm1((year - 1850) / 52) / np.expm1(3)
        aerosol = -0.8 * A_scl / (1 + np.exp(-(year - 1958) / 16)) * aerosol_pattern
        warming = np.average(air - first_air, weights=BAND_AREA)
        forcing = greenhouse + aerosol + (LONGWAVE - DOUBLING / L_wr) * warming
        weakening = np.exp(-0.12 * (sea - first_sea)[LATITUDE > 45, 0].mean())
        cfc_in_air = 1 / (1 + np.exp(-(year - 1977) / 6))
        received += _year(air, sea, cfc, forcing, cfc_in_air, _transport(K_bg, weakening))
        if year >= 1955:
            kept.append((sea.copy(), cfc.copy()))
    stored = WATER * np.sum(VOLUME * (sea - first_sea)) + AIR * BAND_AREA @ (air - first_air)
    temperature, tracer = np.mean(kept, axis=0)
    return Ocean(temperature, tracer, float(stored), received)


@cache
def preindustrial(K_bg: float) -> tuple[Grid, Grid]:
    """Air and sea temperatures after 6,000 unforced years."""
    air, sea = np.full(len(BANDS), 14.0), np.full(VOLUME.shape, 2.0)
    transport = _transport(K_bg, 1.0)
    for _ in range(6000):
        _year(air, sea, np.zeros_like(sea), np.zeros(len(BANDS)), 0.0, transport)
    return air, sea


def _year(
    air: Grid, sea: Grid, cfc: Grid, forcing: Grid, cfc_in_air: float, transport: tuple[Grid, ...]
) -> float:
    """Step a year in place, and return the heat that came in at the top of the atmosphere."""
    heating = 30.0 + forcing - 154 * (1.5 * np.sin(BANDS) ** 2 - 0.5) + 4 * np.sin(BANDS)
    return float(_advance(air, sea, cfc, heating, cfc_in_air, _air_mixing(), *transport))


@cache
def _air_mixing() -> Grid:
    """The matrix of one implicit step of the atmosphere's poleward heat diffusion."""
    conductance = 0.45 * 2 * np.pi * RADIUS**2 * np.cos(BAND_EDGES[1:-1]) / np.diff(BANDS)
    difference = np.diff(np.eye(len(BANDS)), axis=0)
    laplacian = difference.T @ (conductance[:, None] * difference) / BAND_AREA[:, None]
    return np.linalg.inv(np.eye(len(BANDS)) + DT / AIR * laplacian)


def _transport(K_bg: float, weakening: float) -> tuple[Grid, ...]:
    """Volume exchanged across each face in m³/s: northward, southward, downward, upward."""
    y, z = LATITUDE_EDGES[:, None], DEPTH_EDGES / DEPTH_EDGES[-1]
    walls = np.tanh((y - y[0]) / 12) * np.tanh((y[-1] - y) / 8)
    thermocline = (1 - np.exp(-DEPTH_EDGES / 40)) * np.exp(-DEPTH_EDGES / 220) * (1 - z)
    northern = 16 * (K_bg / 0.3) ** (1 / 3) * weakening * (0.75 + 0.25 * np.tanh(y / 30))
    stream = northern * np.sin(np.pi * z**0.65)
    stream -= 14 * np.exp(-(((y + 66) / 14) ** 2)) * np.sin(np.pi * z)
    stream += 45 * np.tanh(y / 7) * np.exp(-((y / 27) ** 2)) * thermocline
    stream *= 1e6 * walls
    width = OCEAN_SHARE * 2 * np.pi * RADIUS * np.cos(np.radians(y[1:-1]))
    sideways = 1500 * width * LAYER / (RADIUS * np.radians(1.8))
    # Winds stir the top layers, and mixing grows again towards the rough sea floor.
    stirring = 0.6 * np.exp(-DEPTH_EDGES[1:-1] / 90) + 0.5 * z[1:-1] ** 3
    vertical = 1e-4 * (K_bg + stirring) * AREA[:, None] / np.diff(DEPTH)
    north, down = np.diff(stream, axis=1)[1:-1], -np.diff(stream, axis=0)[:, 1:-1]
    # Exponential fitting: free of wiggles at any Péclet number, and less diffusive than upwinding.
    return tuple(
        mixing / exprel(sign * flow / mixing)
        for flow, mixing in [(north, sideways), (down, vertical)]
        for sign in (-1, 1)
    )


@numba.njit(cache=True, nogil=True, fastmath=True)
def _advance(
    air: Grid,
    sea: Grid,
    cfc: Grid,
    heating: Grid,
    cfc_in_air: float,
    air_mixing: Grid,
    north: Grid,
    south: Grid,
    down: Grid,
    up: Grid,
) -> float:
    received = 0.0
    for _ in range(STEPS_A_YEAR):
        radiation = heating - LONGWAVE * air
        received += DT * np.sum(radiation * BAND_AREA)
        # Sea ice holds the surface at the freezing point under colder air.
        into_sea = EXCHANGE * (np.maximum(air[WET], FREEZING) - sea[:, 0])
        radiation[WET] -= OCEAN_SHARE * into_sea
        air[:] = air_mixing @ (air + DT / AIR * radiation)
        unstable = np.maximum(sea[:, 1:] - sea[:, :-1], 0.0)
        convection = 0.2 * VOLUME[:, :-1] / DT * unstable / (unstable + 0.5)
        cfc[:, 0] += 0.1 * (5.5 * cfc_in_air * np.exp(-0.047 * sea[:, 0]) - cfc[:, 0])
        sea[:, 0] += DT * into_sea / (WATER * LAYER[0])
        for field in (sea, cfc):
            gain = np.zeros_like(field)
            for j in range(N_LATITUDES):
                for k in range(len(LAYER)):
                    if j + 1 < N_LATITUDES:
                        flux = north[j, k] * field[j, k] - south[j, k] * field[j + 1, k]
                        gain[j, k] -= flux
                        gain[j + 1, k] += flux
                    if k + 1 < len(LAYER):
                        flux = down[j, k] * field[j, k] - up[j, k] * field[j, k + 1]
                        flux += convection[j, k] * (field[j, k] - field[j, k + 1])
                        gain[j, k] -= flux
                        gain[j, k + 1] += flux
            field += DT * gain / VOLUME
    return received
