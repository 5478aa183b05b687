"""What every cascade report says about the simulator."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import pandas as pd

from escapekit.cascades.rules import FRACTIONAL, SIMPLE, AgentRule, ContagionRule
from escapekit.cascades.stimulus_rules import StimulusRule
from escapekit.cascades.world import Condition
from escapekit.core.errors import listing
from escapekit.decisions.models import MODELS
from escapekit.reporting.page import Picture, Section

SIMULATED = (
    "The intervals are 95% and cover only the chance in the simulation. They say nothing of how well the "
    "model describes real animals."
)
KEPT = "A run is kept, as in the paper, if the charge was completed and the target fled."
STARTLED = "Every run is kept. The agent that startled is the target, and counts in its cascade."
BLIND = (
    "A cascade traced by sight includes agents that would have fled anyway. The blind rule shows how many: "
    "its agents ignore each other, and flee as often as the real ones do when they see no flight. Only what "
    "exceeds it is evidence of spread."
)


def percent(share: float) -> str:
    """To two figures, or more if 100% would otherwise be claimed."""
    value = round(100 * share, 4)
    return f"{value:g}%" if value >= 99.5 else f"{value:.2g}%"


def span(low: float, high: float) -> str:
    """An interval of shares, as '2.1–3.4%'."""
    return f"{percent(low)[:-1]}–{percent(high)}"


def condition_name(row: "pd.Series[Any]", table: pd.DataFrame) -> str:
    """The rule, and the density too if the table has several."""
    return f"{row['rule']}" + (
        f" at {row['density_per_m2']:g}/m²" if table["density_per_m2"].nunique() > 1 else ""
    )


def model_section(conditions: Sequence[Condition]) -> Section:
    """The sketch of what agents see, and every parameter. Fits bring their own, so rules may differ."""
    worlds = {condition.rule.name: condition.parameters for condition in conditions}
    values = pd.DataFrame({name: asdict(parameters) for name, parameters in worlds.items()})
    if len(set(worlds.values())) == 1:
        values = values.iloc[:, :1].set_axis(["value"], axis=1)
    cells = values.map("{:.4g}".format).agg(" | ".join, axis=1)
    order = f" (by rule: {' | '.join(worlds)})" if values.shape[1] > 1 else ""
    conventions = Picture(
        "conventions",
        "What an agent sees, from above; not to scale. Bodies are upright cylinders, and nearer ones hide "
        "farther ones. A neighbour's size S is the geometric mean of its visible width and its height, in "
        "degrees. Degree counts the visible neighbours, and weighted degree sums their sizes. A fleeing "
        "agent turns from the side with the larger sum.",
    )
    parameters = f"Parameters{order}: " + "; ".join(f"{name} = {cell}" for name, cell in cells.items()) + "."
    return Section("The model", [conventions, parameters])


def model_methods(conditions: Sequence[Condition]) -> str:
    """The sentences on bodies, sight, movement and rules. The bodies described are the first rule's."""
    p = conditions[0].parameters
    steps = sorted({condition.parameters.step_s for condition in conditions})
    rules = {condition.rule.name: condition.rule for condition in conditions}
    return (
        "We simulated the agent-based model of Fahimipour et al. (2023) with escapekit, in steps of "
        f"{listing([f'{step:.4g}' for step in steps])} s. Agents were cylinders of {p.body_length_m:g} m by "
        f"{p.body_height_m:g} m that saw all round to {p.range_m:g} m; nearer bodies hid farther ones, and a "
        f"neighbour less than {p.least_visible:.0%} visible was unseen. They foraged at up to "
        f"{p.forage_speed_m_s:g} m/s, fled at {p.flee_speed_m_s:g} m/s for {p.flight_s:g} s, and were then "
        f"refractory for {p.refractory_s:g} s. They decided to flee by "
        f"{listing([_described(rule) for rule in rules.values()], most=200)}."
    )


def groups_methods(conditions: Sequence[Condition]) -> str:
    """The sentence on the size, densities and tank of the groups."""
    densities = [f"{density:g}" for density in sorted({condition.density for condition in conditions})]
    p = conditions[0].parameters
    tank = (
        f"{p.tank_diameter_m:g} m across"
        if p.tank_diameter_m
        else f"of {p.tank_length_m:g} by {p.tank_width_m:g} m"
    )
    walls = f", in a tank {tank} whose walls reflected them" if p.tank_m2 else ""
    agents = conditions[0].agents
    return f"Groups of {agents:,} started in clumps at {listing(densities, most=200)} per m²{walls}."


def charge_methods(condition: Condition) -> str:
    """The sentences on how a run begins and ends."""
    p = condition.parameters
    began = (
        f"charged its nearest neighbour, until it came within {p.contact_m:g} m or {p.charge_s:g} s passed"
        if condition.start == "charge"
        else "startled by itself"
    )
    return (
        f"After a warm-up of {(condition.first_decision - 1) * p.step_s:.3g} s a random agent {began}. A run "
        f"ended once nobody had fled for {p.quiet_s:g} s, between {p.shortest_s:g} and {p.longest_s:g} s "
        f"after the {condition.start} began."
    )


def _described(rule: AgentRule) -> str:
    """A rule's name in words, with its values."""
    values = [f"{name} {value:.4g}" for name, value in rule.values.items()]
    values += [f"delay {rule.delay_s:g} s"] if rule.delay_s else []
    if isinstance(rule, StimulusRule) and rule.model.name in MODELS:
        title = rule.model.description
    elif isinstance(rule, ContagionRule) and rule.function in (SIMPLE.function, FRACTIONAL.function):
        title = f"{rule.name} contagion"
    else:
        title = f"our rule '{rule.name}'"
    return f"{title} ({', '.join(values)})" if values else title
