"""One module for each tracker. The registry reads the `FORMATS` of every module here.

To add a tracker that writes a table, copy `fasttrack.py`. For any other file, see `zebrazoom.py`. State only
what the format fixes: a rate, unit or direction of y that is left as None is reported to the user as unknown
or assumed.
"""
