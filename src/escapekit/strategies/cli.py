"""`escapekit strategies …` and `escapekit demo`"""

from escapekit.core.commands import Command, CommandGroup
from escapekit.core.options import Seeded
from escapekit.strategies.options import CompareOptions, DescribeOptions, PowerOptions, SweepOptions

DEMO = Command(
    "demo",
    "demo",
    Seeded,
    "Simulate an experiment, and recover the strategy behind it.",
    closing=lambda out: None if out else "For the report, run: escapekit demo --out results",
)

STRATEGIES = CommandGroup(
    "strategies",
    "Which way do they flee, and by what rule?",
    [
        Command(
            "strategies describe",
            "describe_trials",
            DescribeOptions,
            "Summarise the escapes, and how the turn goes with each cue.",
        ),
        Command(
            "strategies compare",
            "compare_strategies",
            CompareOptions,
            "Which strategy explains the escapes best, and how sure is that?",
        ),
        Command(
            "strategies sweep",
            "sweep_chi",
            SweepOptions,
            "Fit the distance-optimal strategy at every angle from 0° (parallel) to 90° (orthogonal).",
        ),
        Command(
            "strategies power",
            "plan_experiment",
            PowerOptions,
            "How many trials identify a strategy, and which approaches tell the most?",
        ),
    ],
)
