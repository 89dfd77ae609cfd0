"""Whether a window can open, asked before Qt would abort for lack of a screen."""

import os
import sys


def has_display() -> bool:
    """Also true where the user has chosen a Qt platform, such as `offscreen`."""
    variables = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    return sys.platform != "linux" or any(os.environ.get(name) for name in variables)
