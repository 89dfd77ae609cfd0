"""Loss and accuracy of the network that is training now."""

import pyqtgraph as pg

from affectscope.engine.learning.results import Epoch
from affectscope.gui.theme import theme

_MEASURES = {"loss": "Loss", "accuracy": "Accuracy"}


class LiveCurves(pg.GraphicsLayoutWidget):
    def __init__(self) -> None:
        super().__init__()
        self.epochs: list[Epoch] = []
        self.setAccessibleName("Live learning curves")
        theme.changed.connect(self._restyle)

    def restart(self) -> None:
        """Call before each run."""
        self.epochs = []
        self._build()

    def add_epoch(self, epoch: Epoch) -> None:
        """An epoch of another fold starts the curves again."""
        self.epochs = [*(seen for seen in self.epochs if seen.run == epoch.run), epoch]
        self._title.setText(epoch.run)
        self._draw()

    def _restyle(self) -> None:
        if self.isVisible():
            self._build()

    def _build(self) -> None:
        colors = theme.colors
        theme.style_plots()
        self.clear()
        self.setBackground(colors.panel)
        self._title = self.addLabel("Preparing", row=0, col=0, colspan=2, color=colors.text)
        self._lines = {}
        for place, (measure, title) in enumerate(_MEASURES.items()):
            plot = self.addPlot(row=1, col=place, enableMenu=False)
            plot.setLabels(left=title, bottom="Epoch")
            plot.getAxis("left").enableAutoSIPrefix(False)
            plot.setMouseEnabled(False, False)
            plot.hideButtons()
            plot.getAxis("bottom").setTickSpacing(5, 1)
            plot.setLimits(yMin=0, minYRange=1, minXRange=10, xMin=0)
            if measure == "accuracy":
                plot.setYRange(0, 1)
            plot.addLegend(offset=(-10, 10) if measure == "loss" else (-10, -10))
            dashed = pg.mkPen(colors.muted, width=2, dash=(3, 2))
            self._lines[measure] = plot.plot(pen=dashed, name="Training", antialias=True)
            self._lines[f"validation_{measure}"] = plot.plot(
                pen=pg.mkPen(colors.accent, width=2), name="Early-stopping set", antialias=True
            )
        self._draw()

    def _draw(self) -> None:
        numbers = [epoch.epoch for epoch in self.epochs]
        for measure, line in self._lines.items():
            line.setData(numbers, [getattr(epoch, measure) for epoch in self.epochs])
