"""Fit one peer and predict with it: `python peers.py NAME FOLDER`. Needs only NumPy and the peer.

The folder holds `theta`, `outputs` and `points` as .npy files. The mean goes to `mean.npy`, and
the seconds of the fit and of the prediction are printed last.
"""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np

ROBUSTGASP = """
library(RobustGaSP)
a <- as.integer(commandArgs(TRUE))
read <- function(name, n, m) matrix(readBin(name, "double", n * m), n, m, byrow = TRUE)
x <- read("theta", a[1], a[2]); y <- read("outputs", a[1], a[3]); at <- read("points", a[4], a[2])
fit <- system.time(model <- ppgasp(x, y))[[3]]
took <- system.time(field <- predict(model, at))[[3]]
writeBin(as.vector(t(field$mean)), "mean")
writeBin(1 / model@beta_hat, "ranges")
cat("\n", fit, took)
"""


def robustgasp(theta, outputs, points):
    for name, array in {"theta": theta, "outputs": outputs, "points": points}.items():
        array.tofile(folder / name)
    (folder / "fit.R").write_text(ROBUSTGASP)
    sizes = map(str, [*theta.shape, outputs.shape[1], len(points)])
    printed = subprocess.check_output(["Rscript", "fit.R", *sizes], cwd=folder, text=True)
    return np.fromfile(folder / "mean"), *map(float, printed.split()[-2:])


def surmise(theta, outputs, points):
    import surmise
    from surmise.emulation import emulator

    surmise.set_RNG(np.random.default_rng(0))
    cells, start = np.arange(outputs.shape[1], dtype=float)[:, None], time.perf_counter()
    model = emulator(x=cells, theta=theta, f=outputs.T, method="PCGPwM")
    fitted = time.perf_counter()
    field = model.predict(x=cells, theta=points, args={"return_covx": False})
    field.var()
    return field.mean().T, fitted - start, time.perf_counter() - fitted


def esem(theta, outputs, points):
    from esem import gp_model

    start = time.perf_counter()
    model = gp_model(theta, outputs)
    model.train()
    fitted = time.perf_counter()
    return model.predict(points)[0], fitted - start, time.perf_counter() - fitted


if __name__ == "__main__":
    peer, folder = sys.argv[1], Path(sys.argv[2])
    arrays = [
        np.load(folder / f"{name}.npy").astype(float) for name in ("theta", "outputs", "points")
    ]
    mean, *seconds = {"RobustGaSP": robustgasp, "surmise": surmise, "ESEm": esem}[peer](*arrays)
    np.save(folder / "mean.npy", mean)
    print("\n", *seconds)
