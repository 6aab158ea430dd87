"""The formats of boxes: `registry` lists them, and each has a reader here.

A reader's `accept(sample)` says whether a file is in its format, and `read(files, context)` returns
the annotations as written. A `_scanner` is a fast twin that takes only the plain form of its format
and returns None for all else, so nothing depends on which of the two read a file.
"""
