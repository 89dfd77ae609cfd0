"""The journal, the HDF5 session format, recovery and edits."""
