"""Reads eye trackers' exports into one table of fixations. A file's content decides its format.

>>> fixations = read_fixations([Path("report.xls")], ReadOptions(size=(800, 600)))
>>> fixations.table, fixations.dropped
"""
