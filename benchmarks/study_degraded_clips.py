"""Are degraded clips measured rightly, or flagged?

Run `python -m benchmarks.study_degraded_clips [CLIPS] [SEED]` (40 s for the default 3,000 clips).

Real and simulated escapes, and animals that do not respond, are filmed again at 30 to 1000 fps with 1 to 20
unnamed keypoints in any order, and with blur, misplaced points, gaps, flips or a swap of identity. The truth
is what was planted. For a real clip it is the measurement of the whole clip at 1000 fps.
"""

import sys
from dataclasses import dataclass

import numpy as np
import pandas as pd

import escapekit as ek
from benchmarks.measuring import SHARED

RATES = (30, 60, 120, 240, 500, 1000)
KEYPOINTS = (1, 2, 3, 4, 5, 7, 12, 20)
FAULTS = ("none", "blur at the onset", "fast points lost", "fast points misplaced", "gaps", "flips", "swap")
REST_MS = 300


@dataclass
class Source:
    """A midline as x + iy in each millisecond, from snout to tail, 100 px long."""

    kind: str
    midline: np.ndarray
    noise: float
    stimulus_ms: float
    onset_ms: float
    turns: dict


def eased(share):
    share = np.clip(share, 0, 1)
    return share**2 * (3 - 2 * share)


def simulated(random, responds=True):
    """A C-start whose bend travels down the body, unlike that of `simulate_clips`. Some have a shoulder."""
    kind, stage_ms = ("simulated larva", random.uniform(10, 14))
    if random.random() < 0.5:
        kind, stage_ms = "simulated adult", random.uniform(20, 45)
    onset = REST_MS + random.uniform(4, 40)
    stages = np.maximum(np.arange(int(onset + 12 * stage_ms)) - onset, 0)[:, None] / stage_ms * responds
    turn = random.uniform(-3, 3)
    side = np.sign(turn)
    along = np.linspace(0, 1, 41)
    lagged = np.maximum(stages - 0.25 * np.maximum(along - 0.6, 0), 0)
    beats = -0.6 * np.cos(np.pi * lagged) * np.exp(-(lagged - 2) / 8)
    wave = np.where(lagged < 2, eased(lagged) - 1.6 * eased(lagged - 1), beats)
    wave += random.choice([0, 0.18]) * np.sin(2 * np.pi * np.clip(lagged / 0.45, 0, 1))
    bend = side * (1.3 + 0.7 * abs(turn)) * wave
    heading = turn * eased(stages / 1.2) + 0.25 * side * np.sin(np.pi / 2 * stages) ** 2 * eased(stages)
    tangent = np.exp(1j * (heading - bend * eased((along - 0.25) / 0.75)))
    line = -np.cumsum(tangent, axis=1) * 100 / 40
    cruise = random.choice([0, 0.06]) * (1 - eased(stages))
    velocity = (
        random.uniform(35, 60) / stage_ms * eased(stages - 0.6) * np.exp(1j * turn) + cruise * 50 / stage_ms
    )
    line = (line - line[:, [13]] + np.cumsum(velocity, axis=0)) * np.exp(2j * np.pi * random.random())
    turns = dict.fromkeys(("stage2", "travel"), np.degrees(turn))
    return Source(kind, line, random.uniform(0.2, 0.8), REST_MS, onset if responds else np.nan, turns)


def real_sources():
    """The larvae that stay in the image and the bluegill, each with its first frames repeated before it."""
    paths = sorted((SHARED / "data/tracks/dlc_larval_escapes").glob("*.csv"))
    clips = [("real larva", ek.read_tracks(path, fps=1000), 10, 124) for path in paths]
    columns = {"time_s": "tsec", "keypoint": "pt", "x_mm": "mxmm", "y_mm": "mymm"}
    bluegill = ek.read_tracks(SHARED / "data/escapes/bluegill/CStart-sample.csv", columns=columns, y="up")
    sources = []
    for kind, tracks, stimulus, frames in [*clips, ("real bluegill", bluegill, 10, 100)]:
        row = ek.find_escapes(tracks).trials.iloc[0]
        line = tracks.positions[:frames, 0] @ [1, 1j]
        line = line * 100 / np.abs(np.diff(line[0])).sum()
        line = np.concatenate([line[np.arange(REST_MS) % 8], line])
        onset = REST_MS + 1000 * (row["onset_s"] - tracks.time_s[0])
        turns = {name: row[f"turn_{name}_deg"] for name in ("stage2", "travel")}
        sources.append(Source(kind, line, 0.0, REST_MS + stimulus, onset, turns))
    return sources


def filmed(source, fps, keypoints, random):
    """The keypoints in each frame, and the time in milliseconds of each frame."""
    times = np.arange(random.uniform(0, 1000 / fps), len(source.midline) - 1, 1000 / fps)
    share = (times % 1)[:, None]
    line = source.midline[times.astype(int)] * (1 - share) + source.midline[times.astype(int) + 1] * share
    # One point is a centroid. Two are the snout with the end of the stiff part, or with the tip of the tail.
    shares = {1: [0.35], 2: [0, random.choice([1 / 3, 1])], 3: [0, random.choice([1 / 3, 0.5]), 1]}
    shares = np.array(shares.get(keypoints, np.linspace(0, 1, keypoints)))
    points = line[:, np.unique(np.rint(shares * (line.shape[1] - 1)).astype(int))]
    noise = source.noise * random.normal(size=(*points.shape, 2)).view(complex)[..., 0]
    return points + noise + 3000 + 3000j, times


def degraded(points, times, source, fault, random):
    """The points with one kind of fault, shaped (frame, individual, keypoint)."""
    points = points.copy()
    speed = np.abs(np.gradient(points, axis=0))
    fast = speed > max(0.6 * np.quantile(speed[times > source.stimulus_ms], 0.95), 4 * source.noise)
    hit = fast & (random.random(points.shape) < 0.3)
    start = np.nan_to_num(source.onset_ms, nan=source.stimulus_ms + 10)
    if fault == "blur at the onset":
        points[(times >= start) & (times < start + random.uniform(3, 12))] = np.nan
    elif fault == "fast points lost":
        points[hit] = np.nan
    elif fault == "fast points misplaced":
        points[hit] += 15 * random.random(hit.sum()) * np.exp(2j * np.pi * random.random(hit.sum()))
    elif fault == "gaps":
        points[random.random(points.shape) < 0.05] = np.nan
        first = random.integers(len(points))
        points[first : first + random.integers(1, 8)] = np.nan
    elif fault == "flips":
        first = random.integers(len(points))
        flipped = slice(first, first + random.integers(1, 6))
        points[flipped] = points[flipped, ::-1].copy()
    elif fault == "swap":
        # A still neighbour, with which the animal is confused after a gap of up to three frames.
        noise = max(source.noise, 0.3) * random.normal(size=(*points.shape, 2)).view(complex)[..., 0]
        frame = random.integers(2, max(3, np.searchsorted(times, start + 20)))
        aside = random.uniform(30, 80) * np.exp(2j * np.pi * random.random())
        pair = np.stack([points, points[0] - points[0].mean() + points[frame].mean() + aside + noise], axis=1)
        pair[frame:] = pair[frame:, ::-1].copy()
        pair[frame : frame + random.integers(4)] = np.nan
        return pair
    return points[:, None]


def make(reals, random):
    """One random clip: its description, its tracks, the time of its stimulus, and its source."""
    draw = random.random()
    source = reals[random.integers(len(reals))] if draw < 0.3 else simulated(random, responds=draw < 0.85)
    fps, keypoints, fault = (random.choice(choices).item() for choices in (RATES, KEYPOINTS, FAULTS))
    points, times = filmed(source, fps, keypoints, random)
    points = degraded(points, times, source, fault, random)
    order = random.permutation(points.shape[2])
    points = points[:, :, order]
    tracks = ek.Tracks(
        positions=np.stack([points.real, np.where(np.isnan(points), np.nan, points.imag)], axis=-1),
        individuals=("a", "b")[: points.shape[1]],
        keypoints=tuple(f"pt{number + 1}" for number in order),
        fps=fps,
        scaled=False,
    )
    row = {"source": source.kind, "fps": fps, "keypoints": points.shape[2], "fault": fault}
    return row, tracks, (source.stimulus_ms - times[0]) / 1000, source


def judge(row, tracks, stimulus_s, source):
    """The description, with whether the clip was flagged and whether it came out wrong."""
    responds = not np.isnan(source.onset_ms)
    row = row | {"responds": responds, "flagged": True, "wrong": False}
    try:
        found = ek.find_escapes(tracks, stimulus_s=stimulus_s, jobs=1)
    except ek.InputError as error:
        return row | {"reason": str(error)}
    status, reason = found.clips.loc[0, ["status", "reason"]]
    row |= {"status": status, "reason": reason, "flagged": status != "no response", "wrong": responds}
    if status == "escaped":
        escape = found.trials.iloc[0]
        latency = (source.onset_ms - source.stimulus_ms) / 1000
        row |= {
            "flagged": bool(escape["flags"]),
            "definition": found.turn,
            "error": escape["turn_deg"] - source.turns[found.turn],
            "latency_error_ms": 1000 * (escape["latency_s"] - latency),
            "covered": escape["latency_low_s"] <= latency <= escape["latency_high_s"],
        }
        if row["keypoints"] == 1:
            # A point has a direction, but does not turn round.
            row["error"] = (row["error"] + 180) % 360 - 180
        row["wrong"] = not abs(row["error"]) <= 30 or not responds
    neighbour_fled = (found.trials.loc[found.trials["individual"] == "b", "flags"] == "").any()
    return row | {"wrong": bool((row["wrong"] and not row["flagged"]) or neighbour_fled)}


def study(clips, seed):
    reals = real_sources()
    return pd.DataFrame([judge(*make(reals, np.random.default_rng([seed, n]))) for n in range(clips)])


def report(table):
    def share(what, flags, target):
        print(f"{what}: {flags.sum():,} of {len(flags):,}, {flags.mean():.1%} (target: {target})")

    unflagged = table[~table["flagged"]]
    able = table[table["responds"] & (table["fps"] >= 240) & (table["keypoints"] >= 3)]
    spoilt = able[able["fault"] != "none"]
    share("Wrong among all unflagged clips", unflagged["wrong"], "at most 1%")
    share(
        "Wrong among unflagged clips with an escape",
        unflagged.loc[unflagged["responds"], "wrong"],
        "at most 1%",
    )
    share(
        "Flagged among clean escapes (240 fps and 3 points or more)",
        able.loc[able["fault"] == "none", "flagged"],
        "at most 5%",
    )
    share("Unflagged among degraded ones", ~spoilt["flagged"], "at least 70%")
    share("The same at 240 fps alone", ~spoilt.loc[spoilt["fps"] == 240, "flagged"], "at least 70%")
    for column in ("fps", "keypoints", "fault", "source"):
        print(
            table.groupby(column)
            .agg(clips=("wrong", "size"), flagged=("flagged", "mean"), wrong=("wrong", "sum"))
            .round(2)
        )
    timed = table[(table["keypoints"] >= 3) & table["responds"] & (table["status"] == "escaped")]
    print("Latency with 3 points or more, flagged or not:")
    print(timed.astype({"covered": float}).groupby("fps")[["latency_error_ms", "covered"]].mean().round(2))


if __name__ == "__main__":
    clips, seed = (int(word) for word in [*sys.argv[1:], *("3000", "0")[len(sys.argv) - 1 :]])
    report(study(clips, seed))
