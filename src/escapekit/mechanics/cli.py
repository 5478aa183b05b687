"""`escapekit cstart …`"""

from escapekit.core.commands import Command, CommandGroup
from escapekit.mechanics.options import GaitOptions, LimitOptions, PredictOptions

CSTART = CommandGroup(
    "cstart",
    "How far can the body turn? The mechanics of a C-start.",
    [
        Command("cstart limit", "turn_limit", LimitOptions, "The largest turn that each bend allows."),
        Command("cstart gait", "simulate_gait", GaitOptions, "Rotation and displacement under a model gait."),
        Command(
            "cstart predict",
            "predict_rotation",
            PredictOptions,
            "Predict the rotation from a recorded bend, and compare it with the measured one.",
        ),
    ],
)
