"""The fitted model of one outcome, as users meet it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from escapekit.core.arrays import Floats
from escapekit.core.errors import listing
from escapekit.core.parallel import random_stream
from escapekit.core.seeds import Seed
from escapekit.inference.fit import Fit, estimates_from
from escapekit.inference.intervals import bootstrap_interval
from escapekit.responses.formulas import Design, Formula
from escapekit.responses.models import OutcomeModel
from escapekit.responses.read.columns import categories
from escapekit.tables.reader import TableSource, as_given, read_table

# A widened interval must stay within what each kind of parameter can be.
_RANGES = {"sd": (0, np.inf), "cor": (-1, 1), "repeatability": (0, 1)}


@dataclass(frozen=True, kw_only=True, eq=False)
class ResponseFit(Fit):
    """A mixed model of one outcome.

    Its `parameters` are the formula's coefficients, then standard deviations such as 'sd(1 | fish)',
    correlations, and each factor's repeatability.
    """

    outcome: str
    formula: str
    """As lme4 would take it."""
    scale: str
    """Of the coefficients: 'log odds', 'log' or 'linear'."""
    log_likelihood: float
    _covariances: list[Any] = field(repr=False)
    """Of each random term, in the order of the formula."""
    _trials: pd.DataFrame = field(repr=False)

    @classmethod
    def of(cls, model: OutcomeModel, draws: pd.DataFrame) -> "ResponseFit":
        """The user's view of a model. `draws` are the refits of its parametric bootstrap."""
        fit = model.hypotheses.fit
        variances = model.variances(fit)
        # Standard deviations are those of maximum likelihood, as the fit is. Repeatability is from REML.
        unbiased = model.variances(model.hypotheses.unbiased)
        variances |= {name: value for name, value in unbiased.items() if name.startswith("repeatability")}
        intervals = {name: (low, high) for name, (_, low, high) in model.coefficients.items()}
        for name in variances if len(draws) else ():
            ends = bootstrap_interval(draws[name].to_numpy(), int(model.clusters.max()) + 1)
            low, high = np.clip(ends, *_RANGES[name.partition("(")[0]]).tolist()
            intervals[name] = (low, high)
        covariances = dict(zip(fit.model.random.terms, fit.covariances, strict=True))
        return cls(
            parameters={name: values[0] for name, values in model.coefficients.items()} | variances,
            intervals=intervals,
            draws=draws,
            outcome=model.outcome.name,
            formula=model.design.formula.text,
            scale=model.outcome.scale,
            log_likelihood=-float(model.hypotheses.maximum.at.nll),
            _covariances=[covariances[term].tolist() for term in model.design.random],
            _trials=model.design.trials[model.design.formula.columns],
        )

    def predict(self, table: TableSource) -> pd.DataFrame:
        """What the model expects for each row.

        Args:
            table: Has the columns of the fixed terms and of any random slopes.

        Returns:
            `expected` is the average over new animals: a probability, a mean, or a latency's geometric mean.
            `typical` is for an animal whose random effects are zero. Only probabilities differ in the two.
        """
        design, trials, given = self._design_for(table)
        linear = self._linear(design, trials)
        expected = typical = np.exp(linear) if self.scale == "log" else linear
        if self.scale == "log odds":
            variance = np.zeros(len(trials))
            for term, covariance in zip(design.random_for(trials), self._covariances, strict=True):
                variance += (term.z @ np.array(covariance) * term.z).sum(axis=1)
            # The mean probability over normal random effects, by Gauss–Hermite quadrature.
            nodes, weights = np.polynomial.hermite_e.hermegauss(40)
            expected = expit(linear[:, None] + np.sqrt(variance)[:, None] * nodes) @ weights / weights.sum()
            typical = expit(linear)
        return (
            pd.DataFrame({"expected": expected, "typical": typical}, index=trials.index)
            .reindex(range(len(given)))
            .set_axis(given.index)
        )

    def simulate(self, table: TableSource, *, seed: Seed = 0) -> pd.DataFrame:
        """Simulate the experiment again, with new animals.

        Args:
            table: As for `predict`. Rows with the same label in a factor's column share their random effects.
            seed: Seed of the random numbers.

        Returns:
            The table, with the simulated outcome in the outcome's column.
        """
        design, trials, given = self._design_for(table)
        rng = random_stream(seed, "simulate responses")
        linear = self._linear(design, trials)
        for term, covariance in zip(design.random_for(trials), self._covariances, strict=True):
            effects = rng.multivariate_normal(np.zeros(len(covariance)), covariance, term.count)
            linear += (term.z * effects[term.levels]).sum(axis=1)
        values = np.full(len(given), np.nan)
        if self.scale == "log odds":
            values[trials.index] = rng.random(len(linear)) < expit(linear)
        else:
            linear += self.parameters["sd(residual)"] * rng.standard_normal(len(linear))
            values[trials.index] = np.exp(linear) if self.scale == "log" else linear
        return given.assign(**{self.outcome: values})

    def record(self) -> dict[str, Any]:
        """The fit as JSON can hold it. Its trials are saved once for all fits, in trials.csv."""
        factors = self._trials.select_dtypes("category")
        return self.estimates_record() | {
            "formula": self.formula,
            "scale": self.scale,
            "log_likelihood": self.log_likelihood,
            "covariances": self._covariances,
            "categories": {name: list(cells.cat.categories) for name, cells in factors.items()},
            # JSON has null for both NaN and infinity, and an interval may have an infinite end.
            "infinite": {name: np.isinf(ends).tolist() for name, ends in self.intervals.items()},
        }

    @classmethod
    def from_record(cls, outcome: str, record: Mapping[str, Any], trials: pd.DataFrame) -> "ResponseFit":
        """The fit that `record` saved."""
        types = {name: pd.CategoricalDtype(labels) for name, labels in record["categories"].items()}
        estimates = estimates_from(record)
        for name, infinite in record["infinite"].items():
            ends = np.where(infinite, [-np.inf, np.inf], estimates["intervals"][name])
            estimates["intervals"][name] = tuple(ends.tolist())
        return cls(
            **estimates,
            outcome=outcome,
            formula=record["formula"],
            scale=record["scale"],
            log_likelihood=record["log_likelihood"],
            _covariances=record["covariances"],
            _trials=trials[Formula(record["formula"]).columns].dropna().astype(types),
        )

    def _linear(self, design: Design, trials: pd.DataFrame) -> Floats:
        """Xβ for these trials, on the model's scale."""
        return np.asarray(design.x_for(trials) @ [self.parameters[name] for name in design.names])

    def _design_for(self, source: TableSource) -> tuple[Design, pd.DataFrame, pd.DataFrame]:
        """The model's design, the table's complete rows by their position, and the whole table as given."""
        formula = Formula(self.formula)
        needed = formula.columns_in(" ".join([formula.fixed, *(part.effects for part in formula.random)]))
        table = read_table(source, needed)
        trials = pd.DataFrame(index=range(len(table)))
        for name in needed:
            if self._trials[name].dtype != "category":
                trials[name] = table.numbers(name)
                continue
            # Groups that were made of several columns are named after all of them.
            parts = [name] if name in table else name.split(", ")
            known = list(self._trials[name].cat.categories)
            has_na = any("na" in str(group).casefold().split(", ") for group in known)
            labels = categories(table, parts, na_is_a_name=has_na)
            unknown = (labels.codes >= 0) & ~labels.isin(known)
            table.refuse(parts[0], unknown, f"was not fitted. The model has {listing(known)}")
            trials[name] = labels.set_categories(known)
        for name in formula.factors:
            if name in table and name not in trials:
                trials[name] = table.labels(name)
        return Design(formula, self._trials), trials.dropna(), as_given(source, table)
