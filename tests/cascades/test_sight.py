import numpy as np
import pytest
from cascades_reference import sizes_seen, stimuli_seen

from escapekit.cascades.eyes import Eyes
from escapekit.cascades.parameters import Parameters


def watch(path, p):
    """The fast views of each scene in turn, as {neighbour: stimuli} for each viewer."""
    agents = path.shape[1]
    eyes, scenes = Eyes(1, agents, p), np.ascontiguousarray(path.transpose(0, 2, 1)[:, :, None])
    for step, position in enumerate(scenes):
        eyes.refresh(position, np.arange(1))
        views = eyes.look(np.arange(agents, dtype=np.uint32), position, scenes[max(step - 1, 0)])
        stimuli = np.column_stack([column[: views.offsets[-1]] for column in views[3:6]])
        yield [dict(zip(views.neighbour[a:b].tolist(), stimuli[a:b], strict=True)) for a, b in views.spans]


@pytest.mark.parametrize(
    ("agents", "side", "steps", "parameters"),
    [
        (40, 7, 25, {}),
        (150, 16, 3, {}),
        (95, 1.5, 2, {}),
        (20, 0.2, 5, {}),
        (30, 3, 4, {"least_visible": 0.0, "body_length_m": 0.9, "nearest_m": 0.001, "range_m": 1.7}),
        (30, 0.3, 4, {"least_visible": 0.6, "body_length_m": 0.02, "body_height_m": 0.05, "step_s": 0.1}),
    ],
    ids=["lists-go-stale", "many-cells", "lists-overflow", "touching", "long-bodies", "small-bodies"],
)
def test_fast_sensing_is_within_1e_5_of_the_obvious_version(agents, side, steps, parameters):
    rng, p = np.random.default_rng(agents), Parameters(**parameters)
    drift = rng.normal(0, 0.02, (agents, 2)) + rng.normal(0, 0.01, (steps, agents, 2))
    path = rng.uniform(0, side, (agents, 2)) + drift.cumsum(axis=0)
    earlier, moving = [{}] * agents, 0
    for step, views in enumerate(watch(path, p)):
        for viewer, fast in enumerate(views):
            slow = stimuli_seen(path[step], path[step - 1], viewer, earlier[viewer], p)
            assert list(fast) == list(slow)
            np.testing.assert_allclose(list(fast.values()), list(slow.values()), rtol=0, atol=1e-5)
            earlier[viewer] = {agent: stimuli[0] for agent, stimuli in slow.items()}
            moving += sum(stimuli[1] > 0 for stimuli in slow.values())
    assert moving > agents / 2


def test_a_lone_neighbour_has_the_size_loom_and_translation_of_the_closed_form():
    path = np.array([[[0, 0], [1, 0]], [[0, 0], [0.9 * np.cos(0.03), 0.9 * np.sin(0.03)]]])
    first, second = (views[0][1] for views in watch(path, Parameters()))
    far, near = (np.degrees(2 * np.sqrt(np.arctan(0.1 / d) * np.arctan(0.02 / d))) for d in (1, 0.9))
    assert first == pytest.approx([far, 0, 0])
    assert second == pytest.approx([near, (near - far) / 0.03, np.degrees(1)])


def test_bodies_hide_each_other_across_the_seam_behind_the_viewer():
    scene = np.array([[0, 0], [-1, 0.01], [-2, -0.01], [-2.2, -0.25], [2.6, 0]])
    (views,) = watch(scene[None], Parameters())
    assert list(views[0]) == list(sizes_seen(scene, 0, Parameters())) == [1, 3]
    assert views[4] == {}
