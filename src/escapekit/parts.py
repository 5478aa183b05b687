"""The commands of all the parts, in the order of `--help`."""

from escapekit.core.commands import Command, CommandGroup
from escapekit.strategies.cli import DEMO, STRATEGIES

MENU: list[Command | CommandGroup] = [
    DEMO,
    # tracks
    STRATEGIES,
    # responses
    #
    # cstart
    #
    # vision, decisions
    #
    # cascades
]
COMMANDS = {
    command.name: command
    for entry in MENU
    for command in (entry.commands if isinstance(entry, CommandGroup) else [entry])
}
