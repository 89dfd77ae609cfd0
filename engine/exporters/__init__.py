"""Recordings and tables in the formats that other tools open.

`signals.export` and `signals.export_files` write signals, `statistics.export_table` the table.
"""
