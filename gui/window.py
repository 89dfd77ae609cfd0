"""One window with three workspaces, each built when it is first needed."""

import threading
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, cast

from PySide6.QtCore import QSize, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QShowEvent
from PySide6.QtWidgets import QApplication, QMainWindow, QSizePolicy, QStackedWidget, QTabBar

from affectscope.gui.context import Context, Workspace
from affectscope.gui.menus import Menus
from affectscope.gui.saved_layout import SavedLayout
from affectscope.gui.theme import theme
from affectscope.gui.widgets.parts import column, label, panel, plain_tip, row
from affectscope.gui.widgets.tasks import TaskBar

if TYPE_CHECKING:
    from affectscope.engine.readers import ReadOptions, Source
    from affectscope.gui.bench.workspace import BenchWorkspace
    from affectscope.gui.review.workspace import ReviewWorkspace
    from affectscope.gui.study.workspace import StudyWorkspace

_STATUS_MS = 10_000
_PRELOAD_AFTER_MS = 1500


def _workspace_class(name: str) -> type[Workspace]:
    module = import_module(f"affectscope.gui.{name.lower()}.workspace")
    return cast(type[Workspace], getattr(module, f"{name}Workspace"))


class MainWindow(QMainWindow):
    WORKSPACES = ("Bench", "Review", "Study")

    def __init__(self) -> None:
        super().__init__()
        self.context = Context()
        self.saved = SavedLayout()
        self.set_theme(self.saved.theme)
        self.tasks = TaskBar(self)
        self._built: dict[str, Workspace] = {}
        self._pages = QStackedWidget()
        self._tabs = QTabBar(expanding=False)
        self._tabs.setObjectName("workspaces")
        self._tabs.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        for name in self.WORKSPACES:
            self._tabs.addTab(name)
        self._tabs.currentChanged.connect(lambda index: self.show_workspace(self.WORKSPACES[index]))
        self.menus = Menus(self)
        self._status = label(role="muted")
        self._status.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._status_timer = QTimer(self, singleShot=True, interval=_STATUS_MS)
        self._status_timer.timeout.connect(self._status.clear)
        # One row for tabs, messages and menus leaves the height of a small screen to the signals.
        top = row(self._tabs, (self._status, 1), self.tasks, self.menus.bar, spacing=14)
        top.setContentsMargins(0, 0, 6, 0)
        top.setAlignment(self.menus.bar, Qt.AlignmentFlag.AlignVCenter)
        self.setCentralWidget(panel(column(top, (self._pages, 1), spacing=0)))
        self.setWindowTitle("Affectscope")
        self.setAcceptDrops(True)
        self.context.status.connect(self._show_status)
        self.context.review_requested.connect(self.open_in_review)
        self.context.source_requested.connect(self._open_source)
        self.context.model_chosen.connect(self._use_model)
        self.saved.restore_window(self)
        QTimer.singleShot(_PRELOAD_AFTER_MS, self, self._preload)

    @property
    def bench(self) -> "BenchWorkspace":
        return cast("BenchWorkspace", self._workspace("Bench"))

    @property
    def review(self) -> "ReviewWorkspace":
        return cast("ReviewWorkspace", self._workspace("Review"))

    @property
    def study(self) -> "StudyWorkspace":
        return cast("StudyWorkspace", self._workspace("Study"))

    @property
    def current(self) -> Workspace:
        return self._workspace(self.WORKSPACES[self._tabs.currentIndex()])

    def show_workspace(self, name: str) -> None:
        self._pages.setCurrentWidget(self._workspace(name))
        self._tabs.setCurrentIndex(self.WORKSPACES.index(name))

    def open_path(self, path: Path) -> None:
        """A folder stays in Study if that is on show. Everything else goes to Review."""
        if path.is_dir() and self.current is self._built.get("Study"):
            self.study.open_inputs([path])
            self.saved.set_recent([path.resolve(), *self.saved.recent])
        else:
            self.open_in_review(path)

    def open_in_review(
        self, path: Path, options: "ReadOptions | None" = None, onset_s: float | None = None
    ) -> None:
        self.show_workspace("Review")
        self.review.open_path(path, options, onset_s)
        if path.exists():
            self.saved.set_recent([path.resolve(), *self.saved.recent])

    def set_theme(self, choice: str) -> None:
        self.saved.set_theme(choice)
        theme.apply(cast(QApplication, QApplication.instance()), choice)

    def sizeHint(self) -> QSize:
        return QSize(1440, 880)

    def showEvent(self, event: QShowEvent) -> None:
        self._pages.setCurrentWidget(self.current)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        dropped = next(url for url in event.mimeData().urls() if url.isLocalFile())
        self.open_path(Path(dropped.toLocalFile()))

    def closeEvent(self, event: QCloseEvent) -> None:
        if not all(workspace.may_close() for workspace in self._built.values()):
            event.ignore()
            return
        self.saved.save(self)
        for workspace in self._built.values():
            workspace.shut_down()

    def _workspace(self, name: str) -> Workspace:
        if name not in self._built:
            workspace = self._built[name] = _workspace_class(name)(self.context)
            self._pages.addWidget(workspace)
            self.saved.restore_splitters(workspace)
        return self._built[name]

    def _preload(self) -> None:
        """Import the other workspaces in a thread, so that the first click on one does not wait."""
        threading.Thread(target=list, args=(map(_workspace_class, self.WORKSPACES),)).start()

    def _open_source(self, source: "Source", onset_s: float | None) -> None:
        self.show_workspace("Review")
        self.review.open_source(source, onset_s)

    def _show_status(self, text: str) -> None:
        self._status.setText(text)
        self._status.setToolTip(plain_tip(text))
        self._status_timer.start()

    def _use_model(self, name: str) -> None:
        self.show_workspace("Bench")
        self.bench.use_model(name)
