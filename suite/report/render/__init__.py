"""One module for each format of the report. A new file here is a new format.

A module has `ENDINGS`, the file endings that choose it, of which the first is its name, and
`render(report, path)`, which gives text or bytes. `path` is None when the result is printed. A format
that is of no use in a terminal has `IS_FILE = True`, and is written to a file by default.
"""
