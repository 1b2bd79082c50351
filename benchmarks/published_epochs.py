"""Train Model 3+Aug for all the dissertation's 300 epochs, and record its scores for the book.

    python benchmarks/published_epochs.py random gap

Each case takes a core for 40 minutes or more. One process for each case is quickest.
"""

import sys
import time
import warnings

import pandas as pd

import v3n
from v3n.books.sources import ROOT
from v3n.study import records
from v3n.study.chapter import ocean_splits
from v3n.study.trials import Comparison

warnings.simplefilter("ignore", v3n.V3NWarning)
emulator, cases = (
    v3n.V3N.published(patience=300),
    ocean_splits(v3n.open_ensemble(ROOT / "data" / "ocean.nc"), 0),
)
for case in sys.argv[1:]:
    comparison, start = Comparison({"V3N": emulator}, {case: {0: cases[case]}}), time.process_time()
    scores = comparison.by_seed.reset_index()
    history = comparison.fitted(case)["V3N"].fitted.state["history"]
    scores["epochs"], scores["steps"] = emulator.epochs, int(history[-1, 0])
    scores["core_seconds"] = time.process_time() - start
    records.write(scores, records.EPOCHS / f"{case}_scores.csv")
    curve = pd.DataFrame(history, columns=["step", "validation_rmse"]).astype({"step": int})
    records.write(curve, records.EPOCHS / f"{case}_training.csv")
