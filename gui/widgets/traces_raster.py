"""Turns envelopes into pixels with NumPy, so a frame costs the same however busy the signal is."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QPointF
from PySide6.QtGui import QColor, QImage, QPainter

from affectscope.engine.palette import signal_color
from affectscope.engine.recording import FloatArray
from affectscope.gui.theme import theme
from affectscope.gui.widgets.traces_lanes import Lane, Placed, Scale

# Rows of pixels are split into this many steps, which smooths the line's edges.
_SHADES = 8
_TALLEST = np.iinfo(np.int16).max // _SHADES - 2


class Raster:
    """One layer of coverage per colour. All lengths are device pixels."""

    def __init__(self, width: int, height: int, line_width: float) -> None:
        self._width, self._height = width, min(height, _TALLEST)
        self._half_line = line_width / 2
        self._layers: dict[str, list[tuple[int, NDArray[np.int16]]]] = {}
        self._rows = np.arange(0, (self._height + 1) * _SHADES, _SHADES, dtype=np.int16)[:, None]

    def add(self, colors: list[str], tops: FloatArray, bottoms: FloatArray) -> None:
        """Fill each curve's columns from `tops` to `bottoms`, curves by columns. NaN is blank."""
        limit = self._height * _SHADES
        # fmin and fmax turn NaN into a span that ends before it begins.
        upper = np.fmin((tops - self._half_line) * _SHADES, limit).clip(0).astype(np.int16)
        lower = np.fmax((bottoms + self._half_line) * _SHADES, 0).clip(0, limit).astype(np.int16)
        # On a dense screen, a steep line must be as thick as a level one.
        for _ in range(int(2 * self._half_line) - 1):
            upper[:, 1:] = np.minimum(upper[:, 1:], upper[:, :-1])
            lower[:, 1:] = np.maximum(lower[:, 1:], lower[:, :-1])
        firsts = (upper.min(axis=1) // _SHADES).tolist()
        stops = (-(-lower.max(axis=1) // _SHADES)).tolist()
        for color, above, below, first, stop in zip(
            colors, upper, lower, firsts, stops, strict=True
        ):
            if first < stop:
                cover = np.minimum(self._rows[first + 1 : stop + 1], below)
                cover -= np.maximum(self._rows[first:stop], above)
                self._layers.setdefault(color, []).append((first, cover))

    def highlight(self, color: str, y: FloatArray, where: NDArray[np.bool_]) -> None:
        """Draw some columns again. A spike then shows even among 128 busy lanes."""
        curves = where.any(axis=1)
        bottoms, tops = np.where(where[curves], y[:, curves], np.nan)
        self.add([color] * len(tops), tops, bottoms)

    def draw(self, painter: QPainter, left: float, top: float, pixel_ratio: float) -> None:
        for color, bands in self._layers.items():
            first = min(row for row, _ in bands)
            stop = max(row + len(cover) for row, cover in bands)
            layer = np.zeros((stop - first, self._width), np.int16)
            for row, cover in bands:
                band = layer[row - first : row - first + len(cover)]
                np.maximum(band, cover, out=band)
            shades = layer.astype(np.uint8)
            image = QImage(
                shades.data, self._width, len(shades), self._width, QImage.Format.Format_Indexed8
            )
            image.setColorTable(_color_table(color))
            # The copy owns its pixels, which a painter that records (SVG, PDF) needs.
            image = image.convertToFormat(QImage.Format.Format_ARGB32_Premultiplied)
            image.setDevicePixelRatio(pixel_ratio)
            painter.drawImage(QPointF(left, top + first / pixel_ratio), image)


def to_pixels(
    bounds: FloatArray, curves: Sequence[tuple[Placed, Scale]], area_top: float, ratio: float
) -> tuple[FloatArray, NDArray[np.bool_]]:
    """The y of each curve's lows and highs, and the columns in which it had to be cut off."""
    geometry = [
        (*scale, top + height / 2 - area_top, height, _reach(lane, height))
        for (lane, top, height), scale in curves
    ]
    middle, span, center, height, reach = np.array(geometry).T[:, :, None]
    offsets, limit = bounds - middle, reach * ratio
    offsets *= -height * ratio / span
    off_scale = (offsets[0] > limit) | (offsets[1] < -limit)
    y = np.clip(offsets, -limit, limit, out=offsets).astype(np.float32)
    y += (center * ratio).astype(np.float32)
    return y, off_scale


def lane_color(lane: Lane, row: int) -> str:
    """Neighbouring EEG lanes differ in tone, so that each can be followed where they touch."""
    if lane.bad:
        return theme.colors.muted
    color = signal_color(lane.signal)
    return _toned(color, theme.colors.text) if lane.stacked and row % 2 else color


@lru_cache(maxsize=8)
def _toned(color: str, towards: str) -> str:
    one, other = (np.array(QColor(name).toTuple()) for name in (color, towards))
    return QColor(*(0.65 * one + 0.35 * other).astype(int).tolist()).name()


def _reach(lane: Lane, height: float) -> float:
    """How far a trace may go from its lane's middle. EEG spills over, as it does on paper."""
    return min(max(2.5 * height, 10), height / 2 + 45) if lane.stacked else height * 0.49


@lru_cache(maxsize=64)
def _color_table(color: str) -> list[int]:
    solid = QColor(color).rgb() & 0xFFFFFF
    return [solid | (255 * shade // _SHADES) << 24 for shade in range(_SHADES + 1)]
