"""One module for each tracker. The registry reads the `FORMATS` of every module here."""
