"""Do videos give the escapes that their midlines give, and are the right things taken for animals?

Run `python -m benchmarks.study_video [REPEATS] [SEED]`. It prints the tables in docs/methods/video.md.

The real midlines of six larvae and a bluegill are filmed in simulated scenes, with noise, blur, flicker and
H.264 compression. The truth is `find_escapes` on the midlines themselves.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import escapekit as ek
from benchmarks.measuring import SHARED, needs_shared
from escapekit.video.tracking import SURE, track

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from simulated_videos import Animal, InMemory, Stage, adult, beetle, film, larva, swimming, tadpole
from video_files import write_film

REST_FRAMES = 24
SCENES = (
    *("plain", "light on dark", "noisy", "small", "large", "dark rim", "at the rim", "hairs and bubbles"),
    *("probe", "still neighbours", "500 fps", "tapped dish", "small, pale and compressed"),
)


def real_midlines():
    """(body, midlines of length 1 with y down), each with its first frames repeated before it."""
    paths = sorted((SHARED / "data/tracks/dlc_larval_escapes").glob("*.csv"))
    columns = {"time_s": "tsec", "keypoint": "pt", "x_mm": "mxmm", "y_up_mm": "mymm"}
    bluegill = ek.read_tracks(SHARED / "data/escapes/bluegill/CStart-sample.csv", columns=columns)
    found = []
    for body, tracks, frames in [
        *((larva, ek.read_tracks(path), 110) for path in paths),
        (adult, bluegill, 100),
    ]:
        line = tracks.positions[:frames, 0] @ [1, -1j]
        line = np.concatenate([line[np.arange(REST_FRAMES) % 8], line])
        found.append((body, line / np.abs(np.diff(line[0])).sum()))
    return found


def staged(scene, body, line, random):
    """The animals and the stage. The first animal is the one that flees."""
    usual = {"small": 40, "large": 260, "small, pale and compressed": 50}
    length = usual.get(scene, 110 if body is adult else 80) * random.uniform(0.85, 1.15)
    line = line * length * np.exp(2j * np.pi * random.random())
    line = line[:: 2 if scene == "500 fps" else 1]
    middle = complex(line.real.min() + line.real.max(), line.imag.min() + line.imag.max()) / 2
    radius = np.abs(line - middle).max()
    size = int(radius + (1.6 if scene == "still neighbours" else 0.5) * length) * 2
    centre = size / 2 * (1 + 1j)
    line = line - middle + centre
    animals = [Animal(line, (lambda *at: 0.4 * body(*at)) if "pale" in scene else body)]
    changes = {
        "light on dark": {"light_animals": True},
        "noisy": {"noise": 0.04, "grain": 0.03, "flicker": 0.12, "exposure": 1.0},
        "dark rim": {"rims": [(centre, radius + 0.25 * length, size, 2.0)]},
        "at the rim": {"rims": [(centre, radius - 0.02 * length, 0.06 * length, 0.8)]},
        "hairs and bubbles": {"hairs": 2, "bubbles": 3, "dirt": 15},
    }.get(scene, {})
    if scene == "probe":
        # It reaches the side of the resting body that is nearest to it, and then draws back.
        target = max(line[0], key=lambda point: (point * np.exp(-0.9j)).real) + 0.03 * length * np.exp(0.9j)
        changes = {
            "probe": target + np.exp(0.9j) * 0.7 * np.maximum(np.abs(np.arange(len(line)) - 32) - 8, 0)
        }
    if scene == "tapped dish":
        since = np.arange(len(line)) - REST_FRAMES
        ringing = (since > 0) * np.sin(since * random.uniform(0.5, 1.5)) * np.exp(-np.abs(since) / 15)
        changes = {
            "rims": [(centre, radius + 0.25 * length, random.choice([0.06 * length, size]), 1.2)],
            "shake": ringing * random.uniform(0.7, 4) * np.exp(2j * np.pi * random.random()),
        }
    if scene == "still neighbours":
        for angle in random.uniform(0, 6) + np.array([0, 2.5]):
            place = centre + (radius + 0.8 * length) * np.exp(1j * angle)
            still = swimming(
                place, random.uniform(0, 6), length * random.uniform(0.85, 1.1), frames=len(line), onset=None
            )
            animals.append(Animal(still, body))
    return animals, Stage(shape=(size, size), seed=int(random.integers(2**31)), **changes)


def compared(scene, body, line, random, path):
    """One video's errors."""
    animals, stage = staged(scene, body, line, random)
    line = animals[0].midlines
    fps = 500 if scene == "500 fps" else 1000
    quality = random.integers(26, 30) if "compressed" in scene else random.integers(17, 27)
    path = write_film(path, film(animals, stage), preset="veryfast", crf=quality)
    truth = ek.find_escapes(np.stack([line.real, line.imag], -1)[:, None], fps=fps).trials.iloc[0]
    row = {"scene": scene, "counted": False, "right": False, "flagged": True, "covered": False}
    try:
        tracks = ek.read_tracks(path, fps=fps)
    except ek.InputError:
        return row
    result = ek.find_escapes(tracks)
    statuses = result.clips["status"].tolist()
    row["counted"] = sorted(statuses) == ["escaped"] + ["no response"] * (len(animals) - 1)
    if "escaped" not in statuses:
        return row | {"flagged": "lost" in statuses}
    found = result.trials.iloc[0]
    row["onset"] = abs(found["onset_s"] - truth["onset_s"]) * fps
    row["turn"] = abs((found["turn_deg"] - truth[f"turn_{found['turn_definition']}_deg"] + 180) % 360 - 180)
    # How far each point is from the true midline, in lengths.
    index = statuses.index("escaped")
    points = tracks.positions[:, index] @ [1, -1j]
    shares = np.linspace(0, 1, 12)[:, None, None]
    dense = (line[:, :-1] * (1 - shares) + line[:, 1:] * shares).transpose(1, 0, 2).reshape(len(line), 1, -1)
    errors = np.abs(points[..., None] - dense).min(axis=2)
    errors[:, 0] = np.abs(points[:, 0] - line[:, 0])
    errors /= np.abs(np.diff(line[0])).sum()
    sure = tracks.confidence[:, index] >= SURE
    row |= {"sure": sure.mean(), "off": (errors[sure] > 0.08).mean()}
    row["covered"] = row["turn"] <= 10 and row["onset"] <= found["onset_uncertainty_s"] * fps
    return row | {"right": row["onset"] <= 2 and row["turn"] <= 10, "flagged": bool(found["flags"])}


def escapes(repeats, seed, scenes=SCENES):
    sources = real_midlines()
    with tempfile.TemporaryDirectory() as folder:
        rows = [
            compared(
                scene,
                *source,
                np.random.default_rng([seed, SCENES.index(scene), number]),
                Path(folder, "clip.mp4"),
            )
            for scene in scenes
            for number, source in enumerate(sources * repeats)
        ]
    return pd.DataFrame(rows)


def show_escapes(table):
    print("| Scene | Videos | Right | Wrong, flagged | Wrong, not flagged | Animals miscounted |", end="")
    print(" Median errors | Points used | Of those, misplaced |\n" + "| --- " * 9 + "|")
    for scene, rows in [*table.groupby("scene", sort=False), ("All", table)]:
        wrong = rows[~rows["right"]]
        print(
            f"| {scene} | {len(rows)} | {rows['right'].sum()} | {wrong['flagged'].sum()} | "
            f"{(~wrong['flagged']).sum()} | {(~rows['counted']).sum()} | "
            f"{rows['onset'].median():.1f} frames, {rows['turn'].median():.1f}° | "
            f"{rows['sure'].mean():.1%} | {rows['off'].mean():.2%} |"
        )
    unflagged = table[~table["right"] & ~table["flagged"]]
    if len(unflagged):
        print("\nWrong and not flagged:\n", unflagged[["scene", "onset", "turn", "covered"]].round(1))
    print(f"\nRight, but flagged: {(table['right'] & table['flagged']).sum()}")


def still_scene(kind, random):
    """A dish in which nothing moves, or only one of three animals does."""
    length = random.uniform(40, 90)
    rim = (200 + 200j, 180, random.choice([3, 8, 300]), random.uniform(0.5, 2))
    stage = Stage(shape=(400, 400), hairs=1, bubbles=2, dirt=10, rims=[rim], seed=int(random.integers(2**31)))
    stage = replace(stage, light_animals=random.random() < 0.3, noise=random.uniform(0.005, 0.03))
    angle = random.uniform(0, 2 * np.pi)

    def animal(radius, turned, heading, onset=None):
        body = (
            beetle
            if kind == "still beetle"
            else random.choice([larva, larva, adult, tadpole])
            if kind == "still fish"
            else larva
        )
        place = 200 + 200j + radius * np.exp(1j * (angle + turned))
        return Animal(swimming(place, heading, length, frames=40, onset=onset), body)

    # At the rim, it either lies along it or faces it.
    at_rim = (
        (180 - 0.38 * length, 0, angle) if random.random() < 0.5 else (180 - 0.12 * length, 0, angle + 1.75)
    )
    animals = {
        "empty": [],
        "still fish": [animal(random.uniform(0, 100), 0, random.uniform(0, 6))],
        "still beetle": [animal(random.uniform(0, 100), 0, random.uniform(0, 6))],
        "still larva at the rim": [animal(*at_rim)],
        "one flees, one is still, one at the rim": [
            animal(*at_rim),
            animal(100, 2, angle + 3.5),
            animal(80, 4, angle + 0.9, 8),
        ],
    }[kind]
    return animals, stage


def recognised(kind, random):
    """The numbers of animals, of those that were found, and of other things that were taken for animals."""
    animals, stage = still_scene(kind, random)
    tracked = track(InMemory(film(animals, stage, 40)))
    seen = (tracked.confidence[:8, :, 1] >= SURE).mean(axis=0) > 0.5
    places = np.nanmedian(tracked.points[:8, seen, 1].real, 0) + 1j * np.nanmedian(
        tracked.points[:8, seen, 1].imag, 0
    )
    found = 0
    for animal in animals:
        line = animal.midlines[0]
        found += bool(
            (np.abs(places - line[2 if tracked.has_midlines else 10]) < 0.15 * abs(line[0] - line[-1])).any()
        )
    return len(animals), found, len(places) - found


KINDS = (
    "empty",
    "still fish",
    "still beetle",
    "still larva at the rim",
    "one flees, one is still, one at the rim",
)


def show_still(repeats, seed):
    print(
        "| Dish with dirt, a hair and bubbles | Videos | Animals | Found | Other things tracked |\n"
        + "| --- " * 5
        + "|"
    )
    for index, kind in enumerate(KINDS):
        counts = [recognised(kind, np.random.default_rng([seed, index, n])) for n in range(20 * repeats)]
        print(f"| {kind} | {len(counts)} | {' | '.join(map(str, np.sum(counts, axis=0)))} |")


@needs_shared
def main(repeats=4, seed=22):
    show_escapes(escapes(repeats, seed))
    print()
    show_still(repeats, seed)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
