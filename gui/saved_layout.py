"""The window's size, splitters, theme and recent files, kept between runs."""

from pathlib import Path

from PySide6.QtCore import QByteArray, QSettings
from PySide6.QtWidgets import QSplitter, QWidget

from affectscope.engine.home import user_folder

_MOST_RECENT = 12


class SavedLayout:
    def __init__(self) -> None:
        path = user_folder("config") / "window.ini"
        self._store = QSettings(str(path), QSettings.Format.IniFormat)

    @property
    def theme(self) -> str:
        return str(self._store.value("theme", "system"))

    def set_theme(self, choice: str) -> None:
        self._store.setValue("theme", choice)

    @property
    def recent(self) -> list[Path]:
        paths = self._store.value("recent", [], list)
        assert isinstance(paths, list)
        return [Path(path) for path in paths]

    def set_recent(self, paths: list[Path]) -> None:
        self._store.setValue("recent", [str(path) for path in dict.fromkeys(paths)][:_MOST_RECENT])

    def restore_window(self, window: QWidget) -> None:
        if not window.restoreGeometry(self._state("geometry")):
            window.resize(window.screen().availableSize().boundedTo(window.sizeHint()))

    def restore_splitters(self, workspace: QWidget) -> None:
        for splitter in _named_splitters(workspace):
            splitter.restoreState(self._state(f"splitters/{splitter.objectName()}"))

    def save(self, window: QWidget) -> None:
        self._store.setValue("geometry", window.saveGeometry())
        for splitter in _named_splitters(window):
            self._store.setValue(f"splitters/{splitter.objectName()}", splitter.saveState())
        self._store.sync()

    def _state(self, key: str) -> QByteArray:
        state = self._store.value(key)
        return state if isinstance(state, QByteArray) else QByteArray()


def _named_splitters(parent: QWidget) -> list[QSplitter]:
    return [splitter for splitter in parent.findChildren(QSplitter) if splitter.objectName()]
