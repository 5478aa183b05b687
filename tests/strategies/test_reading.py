import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat
from strategies_helpers import wrap

import escapekit as ek

ANGLES = ["bearing_deg", "threat_heading_deg", "turn_deg"]


@pytest.fixture(scope="module")
def table():
    return ek.simulate_trials("orthogonal", 30)


def assert_same(trials, table):
    assert [column for column in trials.table if column in ANGLES] == list(table.columns)
    np.testing.assert_allclose(
        wrap(np.radians(trials.table[table.columns].to_numpy() - table.to_numpy())), 0, atol=1e-9
    )


def hand_scored(table):
    return pd.DataFrame(
        {
            "bearing_deg": table["bearing_deg"].abs(),
            "stimulus_side": np.where(table["bearing_deg"] > 0, "Left", "R"),
            "turn_deg": table["turn_deg"].abs(),
            "response": np.where(table["bearing_deg"] * table["turn_deg"] < 0, "away", "Toward"),
        }
    )


def test_signed_angles_in_every_form(table):
    radians = np.radians(table).set_axis(["Phi", "Psi", "Theta"], axis=1)
    deviation = table["threat_heading_deg"] - table["bearing_deg"] - 180
    trajectory = (table["turn_deg"] - table["bearing_deg"]) % 360
    for trials in (
        ek.read_trials(table % 360),
        ek.read_trials(-table, clockwise=True),
        ek.read_trials(radians.set_axis([name.replace("deg", "rad") for name in ANGLES], axis=1)),
        ek.read_trials(
            radians, columns={"bearing": "Phi", "threat_heading": "Psi", "turn": "theta"}, angles="rad"
        ),
        ek.read_trials(
            table.drop(columns="turn_deg").assign(Theta=radians["Theta"]), columns={"turn_rad": "Theta"}
        ),
        ek.read_trials(table.drop(columns="threat_heading_deg").assign(deviation_deg=deviation)),
        ek.read_trials(table.drop(columns="turn_deg").assign(escape_trajectory_deg=trajectory)),
        ek.read_trials(
            -table.drop(columns="turn_deg").assign(escape_trajectory_deg=trajectory), clockwise=True
        ),
        ek.read_trials(table.assign(stimulus_side=hand_scored(table)["stimulus_side"], response="yes")),
    ):
        assert_same(trials, table)
        assert trials.notes == []


def test_hand_scored_forms(table):
    scored, signed = hand_scored(table), table.drop(columns="threat_heading_deg")
    assert_same(ek.read_trials(scored), signed)
    assert_same(ek.read_trials(scored, clockwise=True), signed)
    assert_same(
        ek.read_trials(scored.drop(columns="stimulus_side").assign(bearing_deg=table["bearing_deg"])), signed
    )
    away = (scored["bearing_deg"] + np.where(scored["response"] == "away", 1, -1) * scored["turn_deg"]) % 360
    assert_same(
        ek.read_trials(scored.drop(columns="turn_deg").assign(escape_trajectory_deg=away), trajectory="away"),
        signed,
    )
    without_sides = ek.read_trials(scored.drop(columns="stimulus_side"))
    assert without_sides.trials.folded
    assert_same(without_sides, signed.mul(np.sign(table["bearing_deg"]), axis=0))


@pytest.mark.parametrize("y", [1, -1])
def test_raw_positions(y):
    """The prey turns from north-east to north. The threat is 5 cm to its south-east and goes west."""
    places = {
        "prey": (10, 10),
        "head": (11, 11),
        "threat": (10 + 50 / 2**0.5, 10 - 50 / 2**0.5),
        "prey_end": (10, 20),
        "head_end": (10, 22),
    }
    places["threat_end"] = places["threat"][0] - 3, places["threat"][1]
    row = {
        f"{name}_{axis}_mm": value
        for name, (px, py) in places.items()
        for axis, value in zip("xy", (px, y * py), strict=True)
    }
    table = pd.DataFrame([row] * 8)
    understood = ek.read_trials(table, clockwise=y < 0).table.iloc[0]
    assert understood.to_dict() == pytest.approx(
        {"bearing_deg": -90, "threat_heading_deg": 135, "turn_deg": 45, "distance_m": 0.05}
    )
    pixels = table.drop(columns=["head_end_x_mm", "head_end_y_mm"]).rename(
        columns=lambda name: name.removesuffix("_mm")
    )
    travel = ek.read_trials(pixels.assign(prey_end_x=0, prey_end_y=10 * y), clockwise=y < 0)
    assert travel.table.iloc[0].to_dict() == pytest.approx(
        {"bearing_deg": -90, "threat_heading_deg": 135, "turn_deg": 135}
    )
    assert "travelled" in travel.turn_definition


def test_the_layout_of_the_authors_file(table, tmp_path):
    bearing, heading, turn = np.radians(table.to_numpy()).T
    fields = {
        "Phi": bearing % (2 * np.pi),
        "Lambda": wrap(heading - bearing - np.pi),
        "Delta": turn,
        "Gamma": -turn,
        "D": 0.02,
        "V": 11,
        "U": 0.1,
    }
    struct = pd.DataFrame(fields)
    struct.loc[2, "U"] = np.inf
    savemat(tmp_path / "evasionData.mat", {"data": {name: struct[[name]].to_numpy() for name in struct}})
    trials = ek.read_trials(tmp_path / "evasionData.mat")
    assert_same(trials, table.drop(index=2))
    assert trials.notes == ["Dropped 1 row with an infinite prey speed, as Jiao et al. did: 3."]
    np.testing.assert_allclose(
        ek.read_trials(tmp_path / "evasionData.mat", columns={"turn": "Gamma"}).table["turn_deg"],
        -trials.table["turn_deg"],
    )
    savemat(tmp_path / "other.mat", {"x": 1})
    with pytest.raises(ek.InputError, match="holds no vectors of numbers"):
        ek.read_trials(tmp_path / "other.mat")


def test_rows_with_blanks_are_dropped_counted_and_named(table, tmp_path, cli):
    gappy = table.assign(line="wt", distance_m=np.where(np.arange(30) % 2, 0.1, np.nan))
    gappy.loc[3, "turn_deg"] = gappy.loc[7, "threat_heading_deg"] = gappy.loc[9, "line"] = None
    gappy.to_csv(tmp_path / "gappy.csv", index=False)
    finished = cli(
        "strategies", "describe", tmp_path / "gappy.csv", "--by", "line", "--out", tmp_path / "out"
    )
    assert "Dropped 2 rows with blanks" in finished.out
    assert "gappy.csv: 5 and 9." in finished.out
    assert "gappy.csv: 11." in finished.out
    assert "27 escapes" in finished.out


def test_a_blank_column_of_headings_means_bearing_only(table):
    assert_same(
        ek.read_trials(table.assign(threat_heading_deg=np.nan)), table.drop(columns="threat_heading_deg")
    )


def test_doubtful_conventions_are_flagged():
    table = ek.simulate_trials("antipodal", 40)
    assert (
        "turned towards the threat's side"
        in ek.read_trials(table.assign(turn_deg=-table["turn_deg"])).notes[0]
    )
    assert "`folded=True`" in ek.read_trials(table.assign(bearing_deg=table["bearing_deg"].abs())).notes[-1]


def test_the_definition_of_the_turn_is_carried_along(table):
    tracked = table.assign(turn_definition="stage2", turn_travel_deg=table["turn_deg"])
    assert "stage 2" in ek.read_trials(tracked).turn_definition
    assert "travel" in ek.read_trials(tracked, columns={"turn": "turn_travel_deg"}).turn_definition


def test_what_the_user_confirms_is_accepted(table):
    assert len(ek.read_trials(table.assign(turn_deg=table["turn_deg"] / 60), angles="deg")) == 30
    assert len(ek.read_trials(table.assign(turn_deg=table["turn_deg"].abs()), signed_turns=True)) == 30


@pytest.mark.parametrize(
    ("spoil", "options", "message"),
    [
        (lambda t: t.drop(columns="turn_deg"), [], "no column 'turn_deg'"),
        (
            lambda t: t.astype(object).assign(turn_deg=["left", *t["turn_deg"][1:]]),
            [],
            "row 2, column 'turn_deg': 'left' is not a number",
        ),
        (lambda t: t.head(0), [], "no rows"),
        (lambda t: t.head(4), [], "4 usable trials, and at least 8"),
        (lambda t: t.assign(turn_deg=np.nan), [], "blank in every row"),
        (lambda t: t.rename(columns={"bearing_deg": "bearing_rad"}), [], "too large for radians"),
        (lambda t: t.assign(turn_deg=np.radians(t["turn_deg"])), [], "looks like radians"),
        (lambda t: t.assign(turn_deg=np.radians(t["turn_deg"])), ["--angles", "rad"], "looks like radians"),
        (lambda t: t.assign(turn_deg=[-999, *t["turn_deg"][1:]]), [], "missing value"),
        (lambda t: t.rename(columns={"turn_deg": "turn"}), [], "does not say its unit"),
        (lambda t: t.assign(turn_rad=1.0), [], "both turn_deg and turn_rad"),
        (lambda t: t.assign(turn_deg=t["turn_deg"].abs()), [], "only one sign"),
        (lambda t: t.abs(), ["--folded"], "only one sign"),
        (lambda t: hand_scored(t).assign(response="fled"), [], "neither away nor toward"),
        (lambda t: hand_scored(t).assign(threat_heading_deg=30), [], "has no signs"),
        (lambda t: hand_scored(t).rename(columns={"turn_deg": "escape_trajectory_deg"}), [], "two senses"),
        (
            lambda t: t.assign(stimulus_side=np.where(t["bearing_deg"] > 0, "right", "left")),
            [],
            "--clockwise",
        ),
        (lambda t: t.assign(turn_definition=["stage1", "travel"] * 15), [], "mixes turns"),
        (lambda t: t, ["--column", "baring=x"], "Did you mean 'bearing'"),
        (lambda t: t, ["--column", "bearing=Phi"], "no column 'Phi'"),
        (lambda t: t, ["--by", "genotype"], "no column 'genotype'"),
        (lambda t: t, ["--cluster", "fish"], "no column 'fish'"),
        (lambda t: t, ["--max-turn", "wide"], "cannot be 'wide'"),
        (lambda t: t, ["--max-turn", "400"], "at most 180"),
        (lambda t: t, ["--resamples", "-1"], "at least 0"),
        (lambda t: t, ["--strategy", "orthogonl"], "Did you mean 'orthogonal'"),
    ],
)
def test_bad_input_gets_one_message(table, tmp_path, cli, spoil, options, message):
    spoil(table).to_csv(tmp_path / "trials.csv", index=False)
    finished = cli("strategies", "compare", tmp_path / "trials.csv", *options, "--out", tmp_path / "out")
    assert (finished.status, finished.out, finished.err.count("\n")) == (2, "", 1)
    assert message in finished.err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("mistake", [lambda heading: heading + 180, np.negative], ids=["from", "mirrored"])
def test_a_heading_in_another_convention_is_doubted(table, mistake):
    assert not ek.read_trials(table).notes
    wrong = table.assign(threat_heading_deg=mistake(table["threat_heading_deg"]))
    assert "heading away from the prey" in ek.read_trials(wrong).notes[0]


def test_designs_that_do_not_match_the_question_are_doubted(table):
    assert "come from both sides" in ek.read_trials(table, folded=True).notes[0]
    fixed = table.drop(columns="threat_heading_deg").assign(bearing_deg=90)
    assert "same bearing in every trial" in ek.read_trials(fixed).notes[-1]


def test_signs_that_mean_away_and_toward_are_refused(table):
    scored = hand_scored(table)
    assert_same(ek.read_trials(scored.assign(turn_deg=table["turn_deg"])), table[["bearing_deg", "turn_deg"]])
    scored["turn_deg"] *= np.where(scored["response"] == "away", 1, -1)
    with pytest.raises(ek.InputError, match="contradicts the signs"):
        ek.read_trials(scored)


def test_a_column_that_is_pointed_to_comes_first(table):
    other = table.assign(aim_deg=20.0, path_deg=150.0)
    columns = {"deviation": "aim_deg", "escape_trajectory": "path_deg"}
    bearing = table["bearing_deg"]
    assert_same(
        ek.read_trials(other, columns=columns, trajectory="signed"),
        table.assign(threat_heading_deg=bearing + 200, turn_deg=bearing + 150),
    )
    with pytest.raises(ek.InputError, match="cannot be both bearing and turn"):
        ek.read_trials(table, columns={"turn": "bearing_deg"})


def test_any_index_is_read_and_other_objects_are_refused(table):
    labelled = table.assign(line=["a", "b"] * 15)
    indexed = labelled.set_index([labelled["line"], pd.Index(np.arange(30) // 3, name="animal")])
    trials = ek.read_trials(indexed)
    assert_same(trials, table)
    assert trials.animal_column == "animal"
    assert set(ek.describe_trials(trials, by=labelled.columns[-1:]).summaries["group"]) == {"all", "a", "b"}
    with pytest.raises(ek.InputError, match="DataFrame of pandas or polars, not a ndarray"):
        ek.read_trials(table.to_numpy())


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([True, False], [1, 0]),
        (["FALSE", "TRUE"], [0, 1]),
        (["90°", "−5°"], [90, -5]),
        (["NA", "NA", "2"], [2, 2]),
    ],
)
def test_a_strategys_columns_are_numbers_however_they_are_typed(table, cells, expected):
    trials = ek.read_trials(table.assign(extra=np.resize(cells, 30))).needing([], ["extra"])
    assert trials.table["extra"].tolist()[:2] == expected
