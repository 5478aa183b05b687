"""Users' files as validated data.

A file of tracks passes through these modules in turn:

    recordings    which files are one recording, and which are copies
    registry      which of the `formats` the file has, by its content
    formats/      the tracker's conventions. Most end in `plain`, which reads any table
    joining       one recording from a file for each animal
    keypoints     which points are animals, and which are scenery or another view
    calibration   metres, seen from above, with y up

Until the last step the data are `RawTracks`, in the file's own units and axes. So a format only states its
conventions, and each conversion is made once. Whatever was assumed or left out on the way becomes a note.
"""
