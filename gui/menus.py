"""The window's menus. What an item needs is imported when it is chosen, to keep the start quick."""

import html
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QUrl
from PySide6.QtGui import QAction, QActionGroup, QDesktopServices, QKeySequence
from PySide6.QtWidgets import QFileDialog, QMenu, QMenuBar, QMessageBox, QWidget

from affectscope.engine.home import user_folder
from affectscope.engine.outputs import safe_file_name

if TYPE_CHECKING:
    from affectscope.gui.window import MainWindow

Keys = QKeySequence.StandardKey


class Menus:
    def __init__(self, window: "MainWindow") -> None:
        self._window = window
        bar = self.bar = QMenuBar(window)

        file = bar.addMenu("&File")
        _add(file, "&Open file…", self.choose_file, Keys.Open)
        _add(file, "Open &folder…", self.choose_folder, "Ctrl+Shift+O")
        self.recent = file.addMenu("Open &recent")
        self.recent.aboutToShow.connect(self._list_recent)
        file.addSeparator()
        self.figures = file.addMenu("Save fi&gure")
        self.figures.aboutToShow.connect(self._list_figures)
        file.addSeparator()
        _add(file, "&Quit", window.close, "Ctrl+Q")

        view = bar.addMenu("&View")
        for number, name in enumerate(window.WORKSPACES, 1):
            _add(view, f"&{name}", partial(window.show_workspace, name), f"Ctrl+{number}")
        view.addSeparator()
        themes = QActionGroup(view)
        for choice in ("system", "light", "dark"):
            action = _add(view, f"{choice.capitalize()} theme", partial(window.set_theme, choice))
            action.setCheckable(True)
            action.setChecked(choice == window.saved.theme)
            themes.addAction(action)

        settings = bar.addMenu("&Settings")
        _add(settings, "&Rating threshold…", self.edit_rating_rule)
        _add(settings, "&Processors…", self.edit_processing)

        about = bar.addMenu("&Help")
        _add(about, "Show &log folder", self._show_logs)
        _add(about, "&About Affectscope", self._about)

    def choose_file(self) -> None:
        path, _ = QFileDialog.getOpenFileName(self._window, "Open a recording", self._last_folder())
        if path:
            self._window.open_path(Path(path))

    def choose_folder(self) -> None:
        path = QFileDialog.getExistingDirectory(self._window, "Open a folder", self._last_folder())
        if path:
            self._window.open_path(Path(path))

    def edit_rating_rule(self) -> None:
        from affectscope.gui.rating_rule_dialog import RatingRuleDialog

        RatingRuleDialog(self._window.context, self._window).open()

    def edit_processing(self) -> None:
        def load(_: object) -> Callable[..., Any]:
            from affectscope.engine.features.settings import saved_settings
            from affectscope.gui.processing_dialog import ProcessingDialog, every_processor

            settings = saved_settings()
            return partial(ProcessingDialog, window.context, settings, every_processor(settings))

        window = self._window
        window.tasks.start("Loading the processors", load, lambda dialog: dialog(window).open())

    def _last_folder(self) -> str:
        return next((str(path.parent) for path in self._window.saved.recent), "")

    def _list_recent(self) -> None:
        self.recent.clear()
        paths = self._window.saved.recent
        for path in paths:
            _add(self.recent, _literal(str(path)), partial(self._window.open_path, path))
        self.recent.addSeparator()
        forget = partial(self._window.saved.set_recent, [])
        _add(self.recent, "Clear this list", forget).setEnabled(bool(paths))

    def _list_figures(self) -> None:
        from affectscope.gui.figure_files import figures_in

        self.figures.clear()
        for title, view in figures_in(self._window.current):
            _add(self.figures, f"{_literal(title)}…", partial(self._save_figure, title, view))

    def _save_figure(self, title: str, view: QWidget) -> None:
        from affectscope.gui.figure_files import FILE_KINDS, save_figure

        dialog = QFileDialog(self._window, "Save figure", safe_file_name(title), FILE_KINDS)
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix("png")
        dialog.filterSelected.connect(lambda kind: dialog.setDefaultSuffix(kind[:3].lower()))
        if dialog.exec():
            path = Path(dialog.selectedFiles()[0])
            save_figure(view, path, self._window.current.footnote(title))
            self._window.context.status.emit(f"Saved {path}")

    def _show_logs(self) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(user_folder("logs")))

    def _about(self) -> None:
        from importlib.metadata import version

        QMessageBox.about(
            self._window,
            "About Affectscope",
            f"<h3>Affectscope {html.escape(version('affectscope'))}</h3>"
            "<p>Records, reviews and models physiological signals for emotion and stress research. "
            "It is no medical device, and its estimates make no clinical claim.</p>"
            "<p>Built with Qt, under the LGPL.</p>",
        )


def _literal(text: str) -> str:
    return text.replace("&", "&&")


def _add(menu: QMenu, text: str, chosen: Callable[[], object], keys: Keys | str = "") -> QAction:
    action = menu.addAction(text)
    action.setShortcut(QKeySequence(keys))
    action.triggered.connect(lambda: chosen())
    return action
