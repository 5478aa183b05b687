"""`escapekit responses …`"""

from escapekit.core.commands import Command, CommandGroup
from escapekit.responses.options import LoomingOptions, ResponseOptions

RESPONSES = CommandGroup(
    "responses",
    "Does the response differ, and what sets it off?",
    [
        Command(
            "responses compare",
            "compare_responses",
            ResponseOptions,
            "Do the groups differ in how often, how soon or how hard they respond?",
        ),
        Command(
            "responses looming",
            "compare_looming",
            LoomingOptions,
            "Does a loom's angle, its angular speed or the time to collision set off the escape?",
        ),
    ],
)
