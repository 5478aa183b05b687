"""Numbers and columns as a reader would say them."""

import math
import re
from typing import Any

from escapekit.responses.experiment import POOLED

_UNITS = {
    **{"m_s2": "m/s²", "px_s2": "px/s²", "m_s": "m/s", "mm_s": "mm/s", "cm_s": "cm/s", "px_s": "px/s"},
    **{"bl_s": "body lengths/s", "deg_s": "°/s", "deg": "°", "db": "dB"},
    **{unit: unit for unit in ("ms", "s", "mm", "cm", "m", "px")},
}


def name_and_unit(column: str) -> tuple[str, str]:
    """'peak_speed_m_s' is ('peak speed', 'm/s'), and 'FID (m)' is ('FID', 'm')."""
    if bracketed := re.fullmatch(r"(.+?)\s+\(([^()]{1,8})\)", column):
        return bracketed[1].replace("_", " "), bracketed[2]
    for suffix, unit in _UNITS.items():
        if column.casefold().endswith(f"_{suffix}"):
            return column[: -len(suffix) - 1].replace("_", " "), unit
    return column.replace("_", " "), ""


def spoken(column: str) -> str:
    """The name alone."""
    if column.endswith(" is short"):
        return f"short {spoken(column.removesuffix(' is short'))}"
    return " × ".join(name_and_unit(part)[0] for part in column.split(":"))


def axis_label(column: str) -> str:
    unit = name_and_unit(column)[1]
    return capitalised(spoken(column)) + (f" ({unit})" if unit else "")


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def number(value: float, unit: str = "") -> str:
    """Three significant digits, with a true minus sign."""
    if math.isinf(value):
        return "−∞" if value < 0 else "∞"
    digits = f"{value:,.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.3g}"
    return re.sub(r"^-", "−", digits) + (unit if unit.startswith("°") or not unit else f" {unit}")


def percent(share: float) -> str:
    return f"{share:.0%}".replace("-", "−")


def span(low: float, high: float, *, points: bool = False) -> str:
    """'1.2 to 3.4', or nothing if the interval is unknown. `points` gives shares in whole percent."""
    if math.isnan(low) or math.isnan(high):
        return ""
    if points:
        return f"{round(100 * low)} to {round(100 * high)}".replace("-", "−")
    return f"{number(low)} to {number(high)}"


def p_text(p_value: float, adjusted: bool = False) -> str:
    """'p = 0.03'. Rounding never takes it across 0.05."""
    if math.isnan(p_value):
        return "no test is possible"
    digits = f"{p_value:.2g}" if not 0.045 < p_value < 0.055 else f"{math.floor(p_value * 1000) / 1000:g}"
    return ("adjusted " if adjusted else "") + ("p < 0.0001" if p_value < 1e-4 else f"p = {digits}")


def bracket(row: Any, p_value: float | None = None, *, adjusted: bool = False, points: bool = False) -> str:
    """'(95% interval 1.2 to 3.4; p = 0.03)' for a row with `low` and `high`."""
    interval = span(row["low"], row["high"], points=points)
    parts = [f"95% interval {interval}"] if interval else []
    parts += [] if p_value is None else [p_text(p_value, adjusted)]
    return f" ({'; '.join(parts)})" if parts else ""


def levels_of(count: int, factor: str, animal: str | None) -> str:
    """'18 animals' or '6 levels of tank'."""
    return f"{count:,} animals" if factor == animal else f"{count:,} levels of {spoken(factor)}"


def within(group: str) -> str:
    """' in mutant', or nothing where there are no groups."""
    return "" if group == POOLED else f" in {group}"
