"""Panels in which each point is a trial or a feature that the window can open."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from affectscope.engine.analysis import naming
from affectscope.engine.analysis.comparison import NotTestableError
from affectscope.engine.analysis.drawing import class_points, color_key, point_style, wrapped
from affectscope.engine.analysis.figure_style import Sheet, Spots
from affectscope.engine.analysis.sample import GROUP
from affectscope.engine.analysis.study import Analysis
from affectscope.engine.features.cross import CROSS_MODALITY

TRIAL = "trial"
"""A spot of this kind has its row's place in the feature table as its key."""
FEATURE = "feature"

# The darkest part of viridis would vanish in the dark theme.
_RATING_COLORS = {"valence": ("coolwarm", 0.0), "arousal": ("viridis", 0.15)}


def trial_spots(sheet: Sheet, axes: Any, x: ArrayLike, y: ArrayLike, rows: pd.DataFrame) -> None:
    def tip(place: int) -> str:
        return f"{naming.trial_title(rows.iloc[place])}\nClick to open it in Review"

    sheet.spots.append(Spots(axes, x, y, TRIAL, rows.index.tolist(), tip))


def feature_spots(
    sheet: Sheet, axes: Any, x: ArrayLike, y: ArrayLike, names: Sequence[str]
) -> None:
    keys = list(names)
    tip = "{}\nClick to see its distribution".format
    sheet.spots.append(Spots(axes, x, y, FEATURE, keys, lambda place: tip(keys[place])))


def trial_points(
    sheet: Sheet, axes: Any, x: ArrayLike, y: ArrayLike, rows: pd.DataFrame, classes: Sequence[str]
) -> None:
    """Coloured by class; a trial without one is a grey cross."""
    x, y, labels = np.asarray(x), np.asarray(y), rows[GROUP].to_numpy(str)
    class_points(axes, x, y, labels, classes)
    if (none := labels == "").any():
        look = point_style(len(x)) | {"linewidths": 0.8, "marker": "x"}
        axes.scatter(x[none], y[none], color=sheet.colors.muted, **look)
    trial_spots(sheet, axes, x, y, rows)


def rated_points(
    sheet: Sheet, axes: Any, x: ArrayLike, y: ArrayLike, rows: pd.DataFrame, rating: str
) -> None:
    from matplotlib import colormaps, colors

    low, high = rating_scale(rows)
    name, start = _RATING_COLORS[rating]
    shades = colors.ListedColormap(colormaps[name](np.linspace(start, 1, 128)))
    look = point_style(len(rows)) | {"cmap": shades, "vmin": low, "vmax": high}
    drawn = axes.scatter(x, y, c=on_one_scale(rows, rating), **look)
    color_key(sheet, drawn, axes, rating.capitalize())
    trial_spots(sheet, axes, x, y, rows)


def rating_scale(rows: pd.DataFrame) -> tuple[float, float]:
    """The scale of most trials."""
    low, high = rows[["scale_min", "scale_max"]].value_counts().idxmax()
    return float(low), float(high)


def on_one_scale(rows: pd.DataFrame, rating: str) -> pd.Series:
    low, high = rating_scale(rows)
    share = (rows[rating] - rows["scale_min"]) / (rows["scale_max"] - rows["scale_min"])
    return (low + share * (high - low)).astype(float)


def axis_title(analysis: Analysis, name: str) -> str:
    unit = analysis.unit_of(name)
    return wrapped(naming.feature_title(name) + (f" ({unit})" if unit else ""))


def jitter(count: int, width: float) -> np.ndarray:
    return np.random.default_rng(0).uniform(-width / 2, width / 2, count)


def grid_for(count: int) -> tuple[int, int]:
    """Rows and columns for this many panels."""
    columns = 2 if count == 4 else min(count, 3)
    return -(-count // columns), columns


def panels_for(sheet: Sheet, titles: Sequence[str], **options: Any) -> list[Any]:
    panels = sheet.panels(*grid_for(len(titles)), **options)
    for spare in panels[len(titles) :]:
        spare.set_axis_off()
    for letter, axes, title in zip(range(len(titles)), panels, titles, strict=False):
        axes.set_title(title if len(titles) == 1 else f"{chr(ord('a') + letter % 26)}  {title}")
    return panels[: len(titles)]


def scaling_note(analysis: Analysis) -> str:
    where = "within each person" if analysis.by_person else "over all rows"
    return f"Features are standardised {where}."


def with_names(frame: pd.DataFrame) -> pd.DataFrame:
    """A table indexed by feature, with the name as its first column too."""
    return pd.concat([frame.index.to_series(name="feature"), frame], axis=1).rename_axis(FEATURE)


def cross_modal_features(analysis: Analysis) -> list[str]:
    chosen = (analysis.features["modality"] == CROSS_MODALITY) & analysis.varying
    if not chosen.any():
        raise NotTestableError(
            "There are no cross-modal features: they need EEG with EMG, EOG or skin conductance, "
            "or breathing with pulse or ECG."
        )
    return list(chosen.index[chosen])


def cross_title(name: str) -> str:
    return name.removeprefix(f"{CROSS_MODALITY}.")
