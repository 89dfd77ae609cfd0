"""The built-in signal processors."""
