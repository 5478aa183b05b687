"""A fit as an object, and as a saved run."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from strategies_helpers import noise

import escapekit as ek


@ek.strategy(offset_deg=(0, 90))
def veer(bearing_deg, offset_deg):
    return bearing_deg + 180 + offset_deg


@pytest.fixture(scope="module")
def escapes():
    table = ek.simulate_trials("antipodal", 60, max_turn_deg=110, **noise(0.3, 0.3, 0.3))
    return table.assign(line=["007", "NA"] * 30).set_axis(range(100, 220, 2))


@pytest.fixture(scope="module")
def result(escapes):
    names = ["antipodal", "contralateral", "stimulus-blind", "antipodal+lapse", veer]
    return ek.compare_strategies(escapes, strategies=names, by="line", resamples=40)


def test_a_fit_agrees_with_its_row_and_with_the_plain_functions(result, escapes):
    for row in result.fits.query("group == 'all'").to_dict("records"):
        fit = result.fit(row["strategy"])
        assert fit.parameters == {name: row[name] for name in fit.parameters}
        assert all(ends == (row[f"{name}_low"], row[f"{name}_high"]) for name, ends in fit.intervals.items())
        assert len(fit.draws) == 40
        strategy = veer if fit.strategy == "veer" else fit.strategy
        for logs in (fit.log_density(escapes), ek.turn_log_density(strategy, escapes, **fit.parameters)):
            assert -logs.mean() == pytest.approx(row["nll_per_trial"], abs=1e-3)
    assert result.fit(group="007").n == 30
    assert result.fit().predict(escapes).index.equals(escapes.index)
    assert result.fit().simulate(escapes, seed=1)["line"].equals(escapes["line"])


def test_a_function_that_contains_the_winner_does_not_displace_it(result):
    assert result.best == "antipodal"


def test_a_saved_run_gives_back_its_tables_answer_fits_and_figures(result, escapes, tmp_path):
    result.save(tmp_path)
    saved = ek.load_result(tmp_path)
    assert (saved.best, saved.clear, saved.verdict, saved.notes) == (
        result.best,
        result.clear,
        result.verdict,
        result.notes,
    )
    for name in ("fits", "goodness", "residuals", "membership"):
        pd.testing.assert_frame_equal(
            getattr(saved, name), getattr(result, name), check_dtype=False, rtol=1e-8
        )
    for name in ("antipodal", "contralateral", "stimulus-blind", "antipodal+lapse"):
        fit, loaded = result.fit(name, group="NA"), saved.fit(name, group="NA")
        assert (loaded.parameters, loaded.intervals) == (fit.parameters, fit.intervals)
        pd.testing.assert_frame_equal(loaded.draws, fit.draws)
        pd.testing.assert_frame_equal(loaded.simulate(escapes), fit.simulate(escapes))
    with pytest.raises(ek.InputError, match="holds no code"):
        saved.fit("veer").predict(escapes)
    pd.testing.assert_frame_equal(
        saved.fit("veer", function=veer).predict(escapes), result.fit("veer").predict(escapes)
    )
    assert set(saved.figures) == set(result.figures)
    assert isinstance(saved.plot("ranking"), Figure)
    assert saved.plot("residuals").svg == (tmp_path / "residuals.svg").read_text(encoding="utf-8")


def test_loading_runs_no_file_that_a_folder_names(result, escapes, tmp_path, monkeypatch):
    result.save(tmp_path, report=False)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text("open('ran', 'w')")
    record = json.loads((tmp_path / "fits.json").read_text(encoding="utf-8"))
    record["fits"][0]["strategy"] = "mine.py"
    (tmp_path / "fits.json").write_text(json.dumps(record))
    with pytest.raises(ek.InputError, match="holds no code"):
        ek.load_result(tmp_path).fit().predict(escapes)
    assert not (tmp_path / "ran").exists()


def test_a_result_with_a_users_strategy_pickles(result, escapes):
    copy = pickle.loads(pickle.dumps(result))
    assert copy.verdict == result.verdict
    pd.testing.assert_frame_equal(copy.fit("veer").predict(escapes), result.fit("veer").predict(escapes))


def test_a_figure_of_one_panel_is_drawn_on_the_users_axes(result, escapes):
    figure = Figure()
    ax = figure.add_subplot()
    assert (
        ek.compare_strategies(escapes, strategies="antipodal", resamples=0).plot("ranking", ax=ax) is figure
    )
    assert ax.get_xlabel() == "ΔAIC"
    with pytest.raises(ek.InputError, match="several panels"):
        result.plot("ranking", ax=ax)


def test_results_line_up_with_a_filtered_table(escapes):
    table = escapes.assign(distance_m=0.1, prey_speed_m_s=0.2, threat_speed_m_s=0.3)
    some = table[table["bearing_deg"] > 0].copy()
    for function in (lambda each: ek.predict_turns("orthogonal", each), ek.closest_approach):
        pd.testing.assert_frame_equal(function(some), function(table).loc[some.index])
    some.iloc[1, some.columns.get_loc("bearing_deg")] = np.nan
    assert ek.predict_turns("orthogonal", some)["turn_deg"].isna().tolist() == [
        row == 1 for row in range(len(some))
    ]


def test_other_spellings_and_paths_are_read(escapes, tmp_path):
    other = pd.DataFrame(
        {
            "Bearing (rad)": np.radians(escapes["bearing_deg"]),
            "Deviation (deg)": escapes["threat_heading_deg"] - escapes["bearing_deg"] - 180,
            "turn_rad": np.radians(escapes["turn_deg"]),
        }
    )
    other.to_csv(tmp_path / "other.csv", sep=";", decimal=",", index=False)
    given = noise(0.3, 0.3, 0.3)
    for source in (other, tmp_path / "other.csv", ek.read_trials(other)):
        np.testing.assert_allclose(
            ek.predict_turns("orthogonal", source), ek.predict_turns("orthogonal", escapes)
        )
        np.testing.assert_allclose(
            ek.turn_log_density("orthogonal", source, **given),
            ek.turn_log_density("orthogonal", escapes, **given),
            atol=1e-6,
        )


def test_the_density_of_folded_trials_is_the_fits():
    table = ek.simulate_trials("contralateral", 60)
    folded = ek.read_trials(table.mul(np.sign(table["bearing_deg"]), axis=0), folded=True)
    fit = ek.compare_strategies(folded, strategies="stimulus-blind", resamples=0).fit()
    for logs in (
        ek.turn_log_density("stimulus-blind", folded, **fit.parameters),
        fit.log_density(folded.table),
    ):
        assert -logs.mean() == pytest.approx(fit.nll_per_trial)


def test_an_impossible_contralateral_angle_is_refused():
    with pytest.raises(ek.InputError, match="at most 180"):
        ek.predict_turns("contralateral", {"bearing_deg": 40}, contralateral_deg=250)


def test_a_mixture_of_three_is_the_sum_of_its_parts(escapes):
    given = noise(0.3, 0.3, 0.3)
    names = ["orthogonal", "antipodal", "contralateral"]
    parts = np.exp([ek.turn_log_density(name, escapes, **given) for name in names])
    mixed = ek.turn_log_density("+".join(names), escapes, share=0.5, share_3=0.2, **given)
    np.testing.assert_allclose(np.exp(mixed), [0.4, 0.4, 0.2] @ parts, rtol=1e-5)
