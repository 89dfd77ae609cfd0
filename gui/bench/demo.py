"""The Bench on a simulated participant, over LSL on this machine only."""

import os
import signal
import sys
import tempfile
import time
from datetime import datetime
from pathlib import Path

from PySide6.QtCore import QObject, QTimer

from affectscope.engine.acquisition.loopback import confine_to_this_machine
from affectscope.engine.acquisition.opening import refuse_taken
from affectscope.engine.acquisition.status import Flow, Phase
from affectscope.engine.errors import InputError
from affectscope.engine.home import user_folder
from affectscope.engine.outputs import refuse_existing, whole_file
from affectscope.engine.recording import Estimate
from affectscope.engine.recording.marks import percent
from affectscope.gui.display import has_display
from affectscope.gui.main import create_application
from affectscope.gui.window import MainWindow

_SECONDS_WITHOUT_DISPLAY = 25.0
_PICTURE_SIZE = (1366, 768)
_PATIENCE_S = 90.0
_POLL_MS = 50


def run_demo(
    seconds: float | None, out: Path | None, screenshot: Path | None, overwrite: bool
) -> int:
    folder = user_folder("data", "demo")
    stem = f"demo-{datetime.now():%Y%m%d-%H%M%S}"
    if not has_display():
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
    if os.environ.get("QT_QPA_PLATFORM") == "offscreen":
        # Qt's offscreen platform warns about every change of a window's least size.
        os.environ.setdefault("QT_LOGGING_RULES", "default.warning=false")
        seconds, screenshot = (
            seconds or _SECONDS_WITHOUT_DISPLAY,
            screenshot or folder / f"{stem}.png",
        )
        print(
            f"There is no display, so the demo runs offscreen for {seconds:g} s.", file=sys.stderr
        )
    if seconds:
        out = out or folder / f"{stem}.h5"
    if out:
        refuse_taken(out, overwrite=overwrite)
    if screenshot:
        refuse_existing(screenshot, overwrite=overwrite)
    with tempfile.TemporaryDirectory(prefix="affectscope-demo-") as scratch:
        confine_to_this_machine(Path(scratch))
        application = create_application()
        demo = _Demo(MainWindow(), seconds, out, screenshot, overwrite)
        before = signal.signal(signal.SIGINT, lambda *_: demo.end())
        try:
            application.exec()
        finally:
            signal.signal(signal.SIGINT, before)
    if demo.problem:
        raise InputError(demo.problem)
    return 0


class _Demo(QObject):
    """With `out`, it records once the simulator is connected. With `seconds`, it then quits."""

    def __init__(
        self,
        window: MainWindow,
        seconds: float | None,
        out: Path | None,
        screenshot: Path | None,
        overwrite: bool,
    ) -> None:
        super().__init__(window)
        self._window, self._bench, self._desk = window, window.bench, window.bench.desk
        self._seconds, self._out, self._screenshot = seconds, out, screenshot
        self._overwrite = overwrite
        self._began, self._started, self._ending = time.monotonic(), False, False
        self.problem = ""
        self._bench.set_up.begin_demo()
        self._desk.saved.connect(lambda path: print(f"Saved the session as {path}"))
        if seconds:
            self._desk.estimated.connect(self._print_estimate)
            window.resize(*_PICTURE_SIZE)
        window.show()
        self._timer = QTimer(self, interval=_POLL_MS)
        self._timer.timeout.connect(self._step)
        self._timer.start()
        create_application().aboutToQuit.connect(self._take_screenshot)

    def end(self) -> None:
        self._ending = True

    def _step(self) -> None:
        try:
            self._advance()
        except (InputError, OSError) as error:
            self.problem, self._ending = str(error), True

    def _advance(self) -> None:
        desk, phase = self._desk, self._desk.status.phase
        if (
            self._seconds
            and self._started
            and (desk.session.now_s() >= self._seconds - 0.2 or phase is not Phase.RECORDING)
        ):
            self._take_screenshot()
            self._ending = self._ending or phase in (Phase.SAVED, Phase.UNSAVED)
        if self._ending:
            self._quit(phase)
        elif self._out and not self._started:
            flowing = sum(stream.flow is Flow.FLOWING for stream in desk.status.streams)
            if desk.simulator and flowing == len(desk.simulator.choices) and desk.card:
                desk.record(path=self._out, seconds=self._seconds, overwrite=self._overwrite)
                self._started = True
            elif time.monotonic() - self._began > _PATIENCE_S:
                said = self._bench.banners.alarm.text() or self._bench.banners.notice.text()
                raise InputError(f"The simulator's streams did not arrive over LSL. {said}".strip())

    def _quit(self, phase: Phase) -> None:
        if phase is Phase.RECORDING:
            self._bench.running.stop()
        elif phase is not Phase.SAVING:
            if phase is Phase.UNSAVED:
                self.problem = " ".join(self._desk.status.alarms)
            self._timer.stop()
            self._window.close()

    def _take_screenshot(self) -> None:
        path, self._screenshot = self._screenshot, None
        if path:
            with whole_file(path, overwrite=self._overwrite) as draft:
                if not self._window.grab().save(str(draft), None if path.suffix else "PNG"):
                    raise InputError(f"{path} could not be written. Give it the ending .png.")
            print(f"Saved a screenshot as {path}")

    def _print_estimate(self, estimate: Estimate) -> None:
        desk = self._desk
        if not (self._started and desk.simulator and estimate.probabilities) or desk.is_idle:
            return
        states = desk.simulator.states(desk.session.now_s(), 60)
        truth = next(
            (name for onset_s, _, name in reversed(states) if onset_s < estimate.time_s), ""
        )
        sure = percent(estimate.probabilities[estimate.label])
        print(
            f"{estimate.time_s:4.0f} s  estimate {estimate.label} {sure:>4}  simulated {truth}",
            flush=True,
        )
