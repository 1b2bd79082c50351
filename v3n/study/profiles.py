"""How much work a build of the study does."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Profile:
    """`thin` keeps a sample of the runs and cells. `repeats` scales the Monte Carlo experiments."""

    meaning: str
    seeds: int
    steps: int
    ice_steps: int
    ice_batch: int
    thin: bool = False
    repeats: float = 1.0


PROFILES = {
    "smoke": Profile(
        "thinned data and tiny models, whose numbers mean little", 1, 20, 20, 512, True, 0.02
    ),
    "quick": Profile(
        "full-size data, with networks stopped well short of convergence", 1, 3000, 4000, 1024
    ),
    "full": Profile(
        "full-size data, several seeds and long training", 3, 18_000, 6000, 8192, repeats=3
    ),
}
