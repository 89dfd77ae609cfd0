"""The errors that reach users as a message in place of a traceback."""


class InputError(Exception):
    """Something the user gave cannot be used. The message names it and the cause."""


class CancelledError(Exception):
    """Raised from a progress callback to end long work early."""
