"""The `escapekit` command."""

import sys
from collections.abc import Sequence
from typing import NoReturn

from cyclopts import App, CycloptsError, Parameter

import escapekit
from escapekit.cascades import cli as cascades
from escapekit.core.errors import InputError
from escapekit.decisions import cli as decisions
from escapekit.mechanics import cli as mechanics
from escapekit.strategies import cli as strategies
from escapekit.tracks import cli as tracks
from escapekit.vision import cli as vision

app = App(
    name="escapekit",
    help="How animals escape: which way they flee and by what rule, from tracked video.",
    version=escapekit.__version__,
    help_format="plaintext",
    default_parameter=Parameter(negative=()),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
app.command(strategies.demo)
app.command(strategies.app)
app.command(mechanics.app)
app.command(tracks.app)
app.command(vision.vision)
app.command(decisions.app)
app.command(cascades.app)


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    try:
        app(arguments, exit_on_error=False, print_error=False)
    except (InputError, CycloptsError) as error:
        print(f"escapekit: {error}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        print("escapekit: interrupted.", file=sys.stderr)
        sys.exit(130)
    sys.exit(0)
