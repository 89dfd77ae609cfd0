"""The light and dark look of the window, from the engine's palette."""

from dataclasses import asdict
from importlib.resources import files
from pathlib import Path
from string import Template

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QColor, QIcon, QPalette
from PySide6.QtWidgets import QApplication, QWidget

from affectscope.engine import palette

_PALETTE_ROLES = {
    "window": "Window",
    "panel": "Base ToolTipBase",
    "raised": "Button AlternateBase Light Midlight",
    "border": "Mid Dark",
    "text": "WindowText Text ButtonText ToolTipText",
    "muted": "PlaceholderText",
    "accent": "Highlight Link Accent",
    "on_accent": "HighlightedText",
}


class _Theme(QObject):
    """Widgets that paint themselves read `colors`, and repaint on `changed`."""

    changed = Signal()
    colors = palette.LIGHT

    def apply(self, application: QApplication, choice: str) -> None:
        """`choice` is light, dark or system."""
        system_dark = application.styleHints().colorScheme() == Qt.ColorScheme.Dark
        dark = choice == "dark" or (choice == "system" and system_dark)
        colors = palette.DARK if dark else palette.LIGHT
        if colors is self.colors and application.styleSheet():
            return
        self.colors = colors
        named = asdict(self.colors)
        qt_palette = QPalette(QColor(self.colors.raised), QColor(self.colors.window))
        for color, roles in _PALETTE_ROLES.items():
            for role in roles.split():
                qt_palette.setColor(QPalette.ColorRole[role], QColor(named[color]))
        for role in ("WindowText", "Text", "ButtonText"):
            faded = QColor(self.colors.muted)
            qt_palette.setColor(QPalette.ColorGroup.Disabled, QPalette.ColorRole[role], faded)
        if application.styleSheet():
            application.setStyleSheet("")  # Replacing a sheet restyles a widget once per ancestor.
        else:
            application.setStyle("Fusion")
        application.setPalette(qt_palette)
        folder = Path(str(files("affectscope.resources")))
        sheet = Template((folder / "theme.qss").read_text("utf-8"))
        application.setStyleSheet(sheet.substitute(named, folder=folder.as_posix()))
        self.changed.emit()

    def style_plots(self) -> None:
        """Call before building a pyqtgraph view. The Bench has none, and starts without it."""
        import pyqtgraph

        pyqtgraph.setConfigOptions(background=self.colors.panel, foreground=self.colors.muted)


theme = _Theme()


def set_role(widget: QWidget, role: str) -> None:
    """Give a widget one of the looks that theme.qss names, such as `primary` or `muted`."""
    if widget.property("role") != role:
        widget.setProperty("role", role)
        widget.style().unpolish(widget)
        widget.style().polish(widget)


def icon(name: str, color: str | None = None) -> QIcon:
    """A Material Design icon by name, such as `record` or `folder-open-outline`."""
    import qtawesome

    # The default is a mid tone that suits both themes, so icons need no redrawing.
    color = color or palette.signal_color("other")
    found: QIcon = qtawesome.icon(f"mdi6.{name}", color=color, color_disabled=(color, 70))
    return found
