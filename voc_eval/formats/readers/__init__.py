"""One file for each row of the registry, and the few modules that several of them share.

`accept(sample)` says whether a file is in the format. `read(files, context)` returns its
annotations as they are written.
"""
