"""Figures from Alamari (2022), tables 5.1 to 5.5, and the claims that it draws from them."""

import pandas as pd

ABLATION = pd.DataFrame(
    {
        "random": [0.03956, 0.02978, 0.02532, 0.01425, 0.01356],
        "gap": [0.04712, 0.06773, 0.04571, 0.01941, 0.0175],
    },
    ["Model 1", "Model 2", "Model 3", "Model 2+Aug", "Model 3+Aug"],
)

COMPARISON = pd.DataFrame.from_dict(
    {
        ("random", "V3N"): [0.0136, 0.9763, 0.0687],
        ("random", "PPGP"): [0.0086, 0.9047, 0.0221],
        ("gap", "V3N"): [0.0175, 0.9461, 0.0699],
        ("gap", "PPGP"): [0.0196, 0.8139, 0.0253],
        ("ice sheet", "V3N"): [198.175, 0.9694, 479.624],
        ("ice sheet", "PPGP"): [229.912, 0.9359, 520.301],
    },
    orient="index",
    columns=["rmspe", "coverage", "length"],
)
COMPARISON.index = pd.MultiIndex.from_tuples(COMPARISON.index, names=["case", "method"])

CLAIMS = {
    "neighbours": "On random test runs, Model 1, with no neighbours, is the worst (§5.1.1.3)",
    "gap hurts nearest": "In a gap, Model 2 without augmentation is the worst (§5.1.1.3)",
    "space": "Neighbours in space improve on neighbours in θ alone (§5.1.1.3)",
    "augmentation": "Augmentation improves Models 2 and 3 in both cases (§5.1.1.4)",
    "augmentation over space": "Augmentation gains more than neighbours in space do (§5.1.1.3)",
    "best model": "Model 3+Aug is the best in both cases (§5.1.1.4)",
    "equal epochs": "With all else equal, augmented epochs beat plain ones (§5.1.1.4)",
    "ppgp random": "On random ocean test runs, PPGP has the lower RMSPE (§5.1.2.3)",
    "v3n gap": "In the ocean's gap, V3N has the lower RMSPE (§5.1.2.3)",
    "gap coverage": "In the gap, V3N's intervals hold and PPGP's cover too little (§5.1.2.3)",
    "robustness": "The gap harms V3N less than it harms PPGP (§5.1.2.3)",
    "ice error": "On the ice sheet, V3N has the lower RMSPE (§5.2.3)",
    "ice coverage": "On the ice sheet, both cover close to 95% (§5.2.3)",
    "ice length": "On the ice sheet, V3N's intervals are the shorter (§5.2.3)",
}
