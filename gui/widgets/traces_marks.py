"""Trials, annotations and detected events, as a TraceView draws them."""

from collections.abc import Mapping, Sequence
from typing import Generic, TypeVar

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QPainter, QPen, QPolygonF

from affectscope.engine.palette import class_color
from affectscope.engine.recording import Annotation, AnnotationKind, FloatArray, RatingRule, Trial
from affectscope.gui.theme import theme
from affectscope.gui.widgets.painted import tinted
from affectscope.gui.widgets.traces_axis import TimeAxis, draw_text, use_font
from affectscope.gui.widgets.traces_lanes import Placed

Mark = TypeVar("Mark", Annotation, Trial)
Events = Mapping[str, FloatArray]
"""Sorted times by kind, such as `beat`."""

STRIP_HEIGHT = 17

_MOST_MARKS = 400
_EVENT_SPACING = 12
_EVENT_SHAPES = {
    "breath": ((0, -4), (4, 0), (0, 4), (-4, 0)),
    "scr": ((-4, -7), (4, -7), (0, 0)),
    "burst": ((-3, -3), (3, -3), (3, 3), (-3, 3)),
    "blink": ((-4, 3), (4, 3), (0, -4)),
}


class MarkIndex(Generic[Mark]):
    """Finds the marks in view without visiting the others."""

    def __init__(self, marks: Sequence[Mark]) -> None:
        self.marks: list[Mark] = sorted(marks, key=lambda mark: mark.onset_s)
        self._onsets_s = np.array([mark.onset_s for mark in self.marks])
        self._stops_s = np.array([mark.stop_s for mark in self.marks])

    def within(self, start_s: float, stop_s: float) -> list[Mark]:
        """Where there are too many to tell apart, one stands for all that share its ends."""
        found = np.flatnonzero((self._onsets_s <= stop_s) & (self._stops_s >= start_s))
        if len(found) > _MOST_MARKS:
            step_s = (stop_s - start_s) / _MOST_MARKS
            ends = self._onsets_s[found] // step_s + 1j * (self._stops_s[found] // step_s)
            found = found[np.unique(ends, return_index=True)[1]]
        return [self.marks[index] for index in found]


def annotation_color(annotation: Annotation) -> str:
    return {
        AnnotationKind.MARKER: theme.colors.muted,
        AnnotationKind.NOTE: theme.colors.warning,
        AnnotationKind.BAD: theme.colors.danger,
    }[annotation.kind]


def trial_color(trial: Trial, rule: RatingRule, classes: Sequence[str]) -> str:
    label = rule.label(trial)
    plain = trial.is_baseline or trial.exclusion or not label
    return theme.colors.muted if plain else class_color(label, classes)


def trial_classes(trials: Sequence[Trial], rule: RatingRule) -> list[str]:
    return sorted({rule.label(trial) for trial in trials if not trial.is_baseline} - {""})


def paint_trials(
    painter: QPainter,
    axis: TimeAxis,
    trials: Sequence[Trial],
    rule: RatingRule,
    classes: Sequence[str],
) -> None:
    """A strip along the top edge, with each trial's class and stimulus."""
    use_font(painter, 10)
    painter.setPen(QColor(theme.colors.muted))
    draw_text(painter, QRectF(10, 1, 90, STRIP_HEIGHT - 2), "Trials")
    use_font(painter, 11)
    painter.setPen(QColor(theme.colors.text))
    for trial in trials:
        color = trial_color(trial, rule, classes)
        box = axis.band(trial.onset_s, trial.stop_s, 2, STRIP_HEIGHT - 2)
        painter.fillRect(box, tinted(color, 0.3))
        if trial.onset_s >= axis.start_s:
            painter.fillRect(QRectF(box.left(), 2, min(2, box.width()), box.height()), color)
        if box.width() > 34:
            parts = (rule.label(trial), trial.stimulus, "excluded" if trial.exclusion else "")
            draw_text(painter, box.adjusted(5, 0, -1, 0), " · ".join(filter(None, parts)))


def paint_annotations(
    painter: QPainter, axis: TimeAxis, annotations: Sequence[Annotation], placed: Sequence[Placed]
) -> None:
    """Lines for points and washes for spans, on the lanes they concern. Bad spans are hatched."""
    area = axis.area
    if len(annotations) * _EVENT_SPACING > area.width():
        # So many lines would hide the traces. The strip above still has them.
        annotations = [annotation for annotation in annotations if annotation.duration_s]
    for annotation in annotations:
        color = annotation_color(annotation)
        extents = [(area.top(), area.height())]
        if annotation.channels:
            extents = [(p.top, p.height) for p in placed if p.lane.channel in annotation.channels]
        for top, height in extents:
            box = axis.band(annotation.onset_s, annotation.stop_s, top, height)
            if annotation.duration_s:
                painter.fillRect(box, tinted(color, 0.1))
                if annotation.kind is AnnotationKind.BAD:
                    painter.fillRect(box, QBrush(tinted(color, 0.3), Qt.BrushStyle.BDiagPattern))
            if annotation.onset_s >= axis.start_s:
                painter.fillRect(QRectF(box.left(), top, 1, height), tinted(color, 0.65))


def paint_annotation_labels(
    painter: QPainter, axis: TimeAxis, annotations: Sequence[Annotation]
) -> None:
    """A strip above the lanes. Each label takes the room up to the next one."""
    top = axis.area.top() - STRIP_HEIGHT + 1
    use_font(painter, 10)
    painter.setPen(QColor(theme.colors.muted))
    draw_text(painter, QRectF(10, top, 90, STRIP_HEIGHT - 2), "Annotations")
    use_font(painter, 11)
    limit = axis.area.right()
    for annotation in reversed(annotations):
        color = annotation_color(annotation)
        box = axis.band(annotation.onset_s, annotation.stop_s, top, STRIP_HEIGHT - 1)
        painter.fillRect(box, tinted(color, 0.16 if box.width() > 1 else 0.9))
        room = QRectF(box.left() + 4, top, limit - box.left() - 6, box.height())
        if room.width() > 12:
            painter.setPen(QColor(color))
            draw_text(painter, room, annotation.label or annotation.kind)
        limit = box.left()


def paint_events(painter: QPainter, axis: TimeAxis, events: Events, heights: FloatArray) -> None:
    """A shape per kind on the trace, whose y in each column is `heights`."""
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(QPen(QColor(theme.colors.panel), 1))
    painter.setBrush(QColor(theme.colors.text))
    for kind, times_s in events.items():
        first, stop = np.searchsorted(times_s, (axis.start_s, axis.stop_s))
        room = axis.area.width() / max(stop - first, 1)
        if room < 1.5:
            continue
        size = min(max(room / _EVENT_SPACING, 0.55), 1.0)
        shape = QPolygonF([QPointF(*corner) * size for corner in _EVENT_SHAPES.get(kind, ())])
        for time_s in times_s[first:stop].tolist():
            column = int((time_s - axis.start_s) / axis.span_s * len(heights))
            point = QPointF(axis.x(time_s), float(heights[min(column, len(heights) - 1)]))
            if not np.isfinite(point.y()):
                continue
            if shape.isEmpty():
                painter.drawEllipse(point, 3.2 * size, 3.2 * size)
            else:
                painter.drawPolygon(shape.translated(point))
    painter.restore()


def paint_line(painter: QPainter, axis: TimeAxis, time_s: float, pen: QPen) -> None:
    """A vertical line through the lanes, if its time is in view."""
    if axis.start_s <= time_s <= axis.stop_s:
        x = axis.x(time_s)
        painter.setPen(pen)
        painter.drawLine(QLineF(x, axis.area.top(), x, axis.area.bottom()))
