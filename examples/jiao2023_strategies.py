"""Redraw the strategy figures of Jiao et al. (2023) from their data, and set their values beside ours.

    python examples/jiao2023_strategies.py evasionData.mat [--resamples 200] [--out FOLDER]

The data file is in the authors' repository, ekanso/EvaluatingEvasionStrategies on GitHub. The mechanics
figures are drawn by jiao2023_mechanics.py.
"""

import argparse
from pathlib import Path

import matplotlib as mpl
import pandas as pd

import escapekit as ek

THEIR_STRATEGIES = ["distance-optimal", "orthogonal", "parallel", "antipodal", "contralateral"]
THEIR_CORRELATIONS = {"bearing": 0.4870, "threat_heading": 0.2476, "deviation": -0.1419, "distance": 0.0697}
# From the authors' stored results and code. NLLs without a limit are means over their resamples.
THEIR_KL = dict(zip(THEIR_STRATEGIES, [0.2515, 0.2357, 1.4165, 0.7435, 1.7337], strict=True))
THEIR_NLL = dict(zip(THEIR_STRATEGIES, [1.5350, 1.5043, 1.7929, 1.5478, 1.7366], strict=True))
THEIR_LIMITED_NLL = {"distance-optimal": 1.4132, "orthogonal": 1.3486, "antipodal": 1.4093}


def analyse(path, resamples):
    trials = ek.read_trials(path)
    options = {"by": "predator_speed", "tie_noise": True, "resamples": resamples}
    return (
        ek.describe_trials(trials, by="predator_speed"),
        ek.compare_strategies(trials, strategies=THEIR_STRATEGIES, max_turn_deg="none", **options),
        ek.compare_strategies(trials, strategies=list(THEIR_LIMITED_NLL), max_turn_deg=100, **options),
        ek.sweep_chi(trials, **options),
    )


def figures(described, free, limited, swept):
    return {
        "fig1_conventions": free.plot("conventions"),
        "fig2_escapes": described.plot("escapes"),
        "fig3_predictions": free.plot("predictions"),
        "fig4_ranking": free.plot("ranking"),
        "fig4_divergence": free.plot("divergence"),
        "fig6_limited": limited.plot("ranking"),
        "figS2_distributions": described.plot("distributions"),
        "figS3-S6_associations": described.plot("associations"),
        "figS7_sides": described.plot("sides"),
        "figS11A_likelihood": free.plot("likelihood"),
        "figS11B_noise": free.plot("noise"),
        "figS12_evidence": free.plot("evidence"),
        "figS14_sweep": swept.plot("sweep"),
        "figS17_turn_sizes": free.plot("turn-sizes"),
    }


def side_by_side(described, free, limited, swept):
    """For all speeds pooled."""
    associations = described.associations.query(
        "group == 'all' and side == 'both' and against == 'turn'"
    ).set_index("variable")
    fits = free.fits.query("group == 'all'").set_index("strategy")
    limited_fits = limited.fits.query("group == 'all' and max_turn_deg == 100").set_index("strategy")
    sweep = swept.sweep.query("group == 'all'").set_index("chi_deg")
    rows = [
        (f"{quantity} {name}", value, ours[name])
        for quantity, theirs, ours in (
            ("correlation of the turn with", THEIR_CORRELATIONS, associations["correlation"]),
            ("slope of the turn on", {"bearing": 0.5513}, associations["slope"]),
            ("K-L estimate,", THEIR_KL, fits["kl"]),
            ("NLL per trial,", THEIR_NLL, fits["nll_per_trial"]),
            ("NLL per trial with a limit of 100°,", THEIR_LIMITED_NLL, limited_fits["nll_per_trial"]),
            (
                "χ of least",
                {"K-L": 75, "NLL": 90},
                {"K-L": sweep["kl"].idxmin(), "NLL": sweep["nll_per_trial"].idxmin()},
            ),
        )
        for name, value in theirs.items()
    ]
    return pd.DataFrame(rows, columns=["quantity", "paper", "escapekit"]).round(4)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", help="the authors' evasionData.mat")
    parser.add_argument("--resamples", type=int, default=200)
    parser.add_argument("--out", type=Path, default="jiao2023_strategies", help="folder for the figures")
    options = parser.parse_args(arguments)
    try:
        results = analyse(options.data, options.resamples)
    except ek.InputError as error:
        parser.error(str(error))
    options.out.mkdir(parents=True, exist_ok=True)
    with mpl.rc_context({"svg.fonttype": "none"}):
        for name, figure in figures(*results).items():
            figure.savefig(options.out / f"{name}.svg")
    table = side_by_side(*results)
    table.to_csv(options.out / "paper_and_escapekit.csv", index=False)
    print(table.to_string(index=False), f"Wrote the figures and this table to {options.out}", sep="\n")


if __name__ == "__main__":
    main()
