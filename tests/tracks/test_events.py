import numpy as np
import pytest

import escapekit as ek
from escapekit.tables.reader import read_table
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
