"""Turns envelopes into pixels with NumPy, so a frame costs the same however busy the signal is."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QPointF
from PySide6.QtGui import QColor, QImage, QPainter

from affectscope.engine.recording import FloatArray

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
        firsts = (upper.min(axis=1) // _SHADES).tolist()
        stops = (-(-lower.max(axis=1) // _SHADES)).tolist()
        for color, above, below, first, stop in zip(
            colors, upper, lower, firsts, stops, strict=True
        ):
            if first < stop:
                cover = np.minimum(self._rows[first + 1 : stop + 1], below)
                cover -= np.maximum(self._rows[first:stop], above)
                self._layers.setdefault(color, []).append((first, cover))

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


@lru_cache(maxsize=64)
def _color_table(color: str) -> list[int]:
    solid = QColor(color).rgb() & 0xFFFFFF
    return [solid | (255 * shade // _SHADES) << 24 for shade in range(_SHADES + 1)]
