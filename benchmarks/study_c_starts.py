"""`cstart predict` on real C-starts: how far the model falls short, and what poorer tracks change.

Run `python -m benchmarks.study_c_starts`. It prints the tables in docs/methods/mechanics.md.
"""

from dataclasses import replace
from itertools import combinations

import numpy as np

import escapekit as ek
from benchmarks.measuring import SHARED

LARVAE = sorted((SHARED / "data/tracks/dlc_larval_escapes").glob("*.csv"))
BLUEGILL = SHARED / "data/escapes/bluegill/CStart-sample.csv"
BLUEGILL_COLUMNS = {"time_s": "tsec", "keypoint": "pt", "x_mm": "mxmm", "y_up_mm": "mymm"}
# The notes that say that a prediction may be off.
WARNING = "can change the prediction"


def thinned(tracks, frames=slice(None), keypoints=slice(None)):
    """The tracks with only some of their frames or keypoints."""
    step = frames.step or 1
    return replace(
        tracks,
        positions=tracks.positions[frames][:, :, keypoints],
        confidence=None if tracks.confidence is None else tracks.confidence[frames][:, :, keypoints],
        keypoints=tuple(np.array(tracks.keypoints)[keypoints].tolist()),
        fps=tracks.fps / step,
        first_frame=tracks.first_frame // step,
    )


def blurred(tracks, frames):
    """The tracks with every point lost in these frames."""
    positions = tracks.positions.copy()
    positions[frames] = np.nan
    return replace(tracks, positions=positions)


def slower(tracks, step):
    return [thinned(tracks, frames=slice(phase, None, step)) for phase in range(min(step, 4))]


def with_gaps(tracks, length):
    start, end = np.round(np.array(ek.predict_rotation(tracks).span_s) * tracks.fps).astype(int)
    return [blurred(tracks, slice(first, first + length)) for first in range(start, end + 4, 2)]


def with_keypoints(tracks, count):
    """Every choice of so many keypoints that has both ends. A dense midline offers every second."""
    last = len(tracks.keypoints) - 1
    inner = range(1, last, 1 if last < 10 else 2)
    return [thinned(tracks, keypoints=[0, *some, last]) for some in combinations(inner, count - 2)]


def shortfall(clips):
    """Each clip's rotations, all mirrored to make the measured one positive, and their sums."""
    print("| Clip | Measured | Massless | Neutrally buoyant |\n| --- | --- | --- | --- |")
    rows = []
    for name, tracks in clips.items():
        totals = ek.predict_rotation(tracks).totals
        measured = totals["measured_rotation_deg"][0]
        rows.append(np.sign(measured) * np.array([measured, *totals["rotation_deg"]]))
        print(f"| {name} | {' | '.join(f'{rotation:z.0f}°' for rotation in rows[-1])} |")
    sums = np.sum(rows, axis=0)
    print(f"| Share of the measured sum | | {' | '.join(f'{total / sums[0]:.0%}' for total in sums[1:])} |")


def degraded(label, clips, degrade, amount):
    """A row: how many poorer versions are refused, and how far the massless prediction moves in the rest."""
    changes = {False: [], True: []}
    refused = 0
    for tracks in clips:
        full = ek.predict_rotation(tracks).totals["rotation_deg"][0]
        for poorer in degrade(tracks, amount):
            try:
                result = ek.predict_rotation(poorer)
            except ek.InputError:
                refused += 1
                continue
            changes[WARNING in " ".join(result.notes)].append(abs(result.totals["rotation_deg"][0] - full))
    cells = [
        f"{len(found)}: {np.median(found):.0f}°, {max(found):.0f}°" if found else "0"
        for found in changes.values()
    ]
    print(f"| {label} | {refused} | {' | '.join(cells)} |", flush=True)


def main():
    larvae = {path.name[:5]: ek.read_tracks(path, fps=1000) for path in LARVAE}
    bluegill = ek.read_tracks(BLUEGILL, columns=BLUEGILL_COLUMNS)
    shortfall(larvae)
    print(f"\nBluegill: {ek.predict_rotation(bluegill).verdict}")
    print("\nAnswered cases are given as their number: the median and the largest change.\n")
    print("| Tracks | Refused | Answered | Answered with a warning |\n| --- | --- | --- | --- |")
    for step in 2, 3, 4, 8, 16, 33:
        degraded(f"Larvae at {1000 / step:.0f} fps", larvae.values(), slower, step)
    for length in 1, 2, 3, 5, 7:
        degraded(f"Larvae, lost for {length} ms", larvae.values(), with_gaps, length)
    for count in 4, 5:
        degraded(f"Larvae, {count} of 7 keypoints", larvae.values(), with_keypoints, count)
        degraded(f"Bluegill, {count} of 20 keypoints", [bluegill], with_keypoints, count)


if __name__ == "__main__":
    main()
