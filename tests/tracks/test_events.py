import numpy as np
import pandas as pd
import pytest

import escapekit as ek
from escapekit.decisions.api.preparing import read_recordings
from escapekit.decisions.options import DecisionOptions
from escapekit.decisions.read.responses import responses_of
from escapekit.tables.reader import read_table
from escapekit.tracks.api.batch import gather
from escapekit.tracks.options import CameraOptions
from escapekit.tracks.read.events import EXPECTED, events_of


def read_events(path, behaviour=None):
    return events_of(read_table(path, EXPECTED), behaviour)


def test_the_shared_boris_exports(shared):
    folder = shared / "data/startles/boris"
    tabular = read_events(folder / "test_export_events_tabular.csv", "s")
    assert (tabular.onset_s[0], tabular.end_s[0], tabular.individual[0]) == (3.3, 7.75, "subject1")
    assert tabular.recording[0] == "video_test_25fps_360s.mp4"
    path = folder / "test_export_aggregated_events_test_full_1.tsv"
    states = read_events(path, "s")
    assert (states.onset_s[0], states.end_s[0], states.individual[0]) == (1.8, 8.125, "")
    assert np.isnan(read_events(path, "p").end_s).all()
    with pytest.raises(ek.InputError, match="`behaviour`"):
        read_events(path)


@pytest.mark.parametrize(
    "text",
    [
        "Observation id,o,,\nTime offset (s),10.0,,\n,,,\nTime,Subject,Behavior,Status\n"
        "11,a,flee,START\n11.5,b,flee,POINT\n11.7,a,feed,POINT\n12,a,flee,STOP\n",
        "Time offset (s),Subject,Behavior,Behavior type,Time\n"
        "10,a,flee,START,11\n10,b,flee,POINT,11.5\n10,a,flee,STOP,12\n",
        "Time offset (s),Subject,Behavior,Behavior type,Start (s),Stop (s)\n"
        "10,a,flee,STATE,11,12\n10,b,flee,POINT,11.5,11.5\n",
        "individual,behaviour,onset_s,end_s\na,flee,1,2\nb,flee,1.5,\n",
    ],
)
def test_every_layout_gives_times_in_the_video(tmp_path, text):
    (tmp_path / "events.csv").write_text(text)
    events = read_events(tmp_path / "events.csv", "flee")
    assert (events.individual.tolist(), events.onset_s.tolist()) == (["a", "b"], [1, 1.5])
    np.testing.assert_array_equal(events.end_s, [2, np.nan])


def export(source="player #1:b.mp4", durations="6.000", fps="100.000", time=1.0, **others):
    row = {"Observation id": "o", "Source": source, "Time offset (s)": 0, "Media duration (s)": durations}
    row |= {"FPS (frame/s)": fps, **others, "Subject": "No focal subject", "Behavior": "flee"}
    return pd.DataFrame([row | {"Behavior type": "POINT", "Start (s)": time, "Media file name": "Not found"}])


EXPORTS = {
    "slow motion": export(fps="30.000", time=3.333),
    "second video": export("player #1:C:\\v\\a.mp4;C:\\v\\b.mp4", "3.000;6.000", "100.000;25.000", 7.0),
    "second player": export("player #1:side.mp4|player #2:b.mp4", "6.000|6.000", "50.000|100.000"),
    "offset": export(time=61.0, **{"Time offset (s)": 60}),
    "variables": export(Status="wild", Time="noon", File="x", Individual="Nemo", onset_s=5),
}


def scored_onset(tmp_path, table, tracks, **camera):
    tracks.to_csv(tmp_path / "b.csv", index=False)
    (clip,) = gather(tmp_path, one_recording=False, manifest=None, onsets=table).clips
    (row,) = clip.timed(clip.read(CameraOptions(**camera))).onsets
    return row.onset.value


@pytest.mark.parametrize("case", EXPORTS)
def test_an_onset_is_in_the_frame_that_was_scored(tmp_path, case):
    tracks = pd.DataFrame({"frame": range(150), "x": 1, "y": 2})
    assert scored_onset(tmp_path, EXPORTS[case], tracks, fps=100) == pytest.approx(1, abs=1e-3)


def test_a_tracker_that_skips_frames_keeps_the_videos_seconds(tmp_path):
    tracks = pd.DataFrame({"time_s": np.arange(150) / 15, "x": 1, "y": 2})
    assert scored_onset(tmp_path, export(fps="30.000", time=4.0), tracks) == 4
    # The same video, if it was filmed eight times as fast.
    assert scored_onset(tmp_path, export(fps="30.000", time=4.0), tracks, fps=120) == 0.5


@pytest.mark.parametrize("first", [0, 1])
def test_frames_that_the_user_gives_are_those_of_the_file(tmp_path, first):
    times = np.delete(np.arange(160), range(20, 30)) / 100
    tracks = pd.DataFrame({"frame": first + np.arange(150), "time_s": times, "x": 1, "y": 2})
    assert scored_onset(tmp_path, export(fps="25.000", time=4.0), tracks) == pytest.approx(1.1)
    assert scored_onset(tmp_path, pd.DataFrame({"onset_frame": [first + 100]}), tracks) == 110


def test_videos_that_cannot_be_placed_are_refused(tmp_path):
    tracks = pd.DataFrame({"frame": range(150), "x": 1, "y": 2})
    with pytest.raises(ek.InputError, match="how long each is"):
        scored_onset(tmp_path, export("player #1:a.mp4;b.mp4", "NA"), tracks, fps=100)
    with pytest.raises(ek.InputError, match="the row is no event"):
        scored_onset(tmp_path, pd.concat([export(), export().assign(Behavior="")]), tracks, fps=100)
    tracks.to_csv(tmp_path / "side.csv")
    with pytest.raises(ek.InputError, match="side by side"):
        scored_onset(tmp_path, EXPORTS["second player"], tracks, fps=100)


@pytest.mark.parametrize("case", EXPORTS)
def test_decisions_get_the_same_onsets(tmp_path, case):
    swimmers = np.arange(150.0)[:, None, None] + [[[100, 100], [200, 300]]]
    np.save(tmp_path / "b.npy", swimmers)
    options = DecisionOptions(tracks=tmp_path, fps=100, px_per_mm=2, subjects={"Nemo": "1"})
    responses = responses_of(read_table(EXPORTS[case].assign(Subject="Nemo")), options)
    rows = read_recordings(responses, options)[1].dropna(subset="onset_s")
    assert (rows["individual"].tolist(), rows["onset_s"].tolist()) == (["1"], [pytest.approx(1, abs=1e-3)])
