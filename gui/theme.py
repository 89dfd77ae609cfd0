"""The light and dark look of the window, from the engine's palette."""

import json
from dataclasses import asdict
from functools import cache
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from string import Template

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QColor, QFont, QFontDatabase, QIcon, QPainter, QPalette, QPixmap
from PySide6.QtWidgets import QApplication, QWidget

from affectscope.engine import palette

_ICON_PIXELS = 64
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
    font, glyphs = _icon_font()
    # The default is a mid tone that suits both themes, so icons need no redrawing.
    ink, made = QColor(color or palette.signal_color("other")), QIcon()
    for mode, opacity in ((QIcon.Mode.Normal, 1.0), (QIcon.Mode.Disabled, 0.3)):
        picture = QPixmap(_ICON_PIXELS, _ICON_PIXELS)
        picture.fill(Qt.GlobalColor.transparent)
        with QPainter(picture) as painter:
            painter.setFont(font)
            painter.setPen(ink)
            painter.setOpacity(opacity)
            painter.drawText(
                picture.rect(), Qt.AlignmentFlag.AlignCenter, chr(int(glyphs[name], 16))
            )
        made.addPixmap(picture, mode)
    return made


@cache
def _icon_font() -> tuple[QFont, dict[str, str]]:
    """One font from QtAwesome's folder. Importing QtAwesome would add a third to the start."""
    package = find_spec("qtawesome")
    assert package and package.origin
    folder = Path(package.origin).with_name("fonts")
    font_file, names = (
        next(folder.glob(f"materialdesignicons6*.{end}")) for end in ("ttf", "json")
    )
    number = QFontDatabase.addApplicationFont(str(font_file))
    font = QFont(QFontDatabase.applicationFontFamilies(number)[0])
    font.setPixelSize(round(0.9 * _ICON_PIXELS))
    return font, json.loads(names.read_bytes())
