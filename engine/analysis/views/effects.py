"""Where the differences lie: by modality, by channel and over the scalp."""

from typing import Any

import numpy as np
import pandas as pd

from affectscope.engine.analysis import naming
from affectscope.engine.analysis.comparison import NotTestableError
from affectscope.engine.analysis.drawing import (
    bars,
    color_key,
    guide,
    lettered,
    name_rows,
    point_style,
)
from affectscope.engine.analysis.figure_style import Plot, Sheet
from affectscope.engine.analysis.pages import Block, Table
from affectscope.engine.analysis.study import Analysis
from affectscope.engine.analysis.views import points
from affectscope.engine.analysis.views.differences import tested
from affectscope.engine.features.cross import EEG_BANDS_HZ
from affectscope.engine.recording.electrodes import electrode_position

_MOST_RANKED = 20
_LEAST_ELECTRODES = 4
_MAP_PIXELS = 90
# No colour is drawn farther than this from an electrode, in head radii.
_REACH = 0.45


def sources(features: pd.DataFrame) -> pd.Series:
    """Each feature's EEG channel where it has one, and otherwise its modality."""
    titles = features["modality"].map(naming.modality_title)
    titles = titles.mask(
        (features["modality"] == "eeg") & (features["electrode"] != "").any(), "EEG, combined"
    )
    return titles.mask(features["electrode"] != "", "EEG " + features["electrode"]).rename("source")


def by_modality(analysis: Analysis) -> list[Block]:
    found = tested(analysis).assign(effect=lambda frame: frame["cohens_d"].abs())
    summary = _summary(found, found["modality"])

    def draw(sheet: Sheet) -> None:
        axes = sheet.panels()[0]
        for place, modality in enumerate(summary.index):
            own = found[found["modality"] == modality]
            y = place + points.jitter(len(own), 0.55)
            color, style = naming.modality_color(modality), point_style(len(own) * 3)
            axes.scatter(own["effect"], y, color=color, **style)
            _box(sheet, axes, own["effect"], place)
            points.feature_spots(sheet, axes, own["effect"], y, own.index)
        counts = summary["features"].items()
        name_rows(axes, [f"{naming.modality_title(name)} ({count})" for name, count in counts])
        _size_axis(sheet, axes, "|Cohen's d|")

    caption = (
        "Each point is a feature; a box spans the quartiles and marks the median. Dotted lines "
        "divide small, medium and large effects. Compared: {} and {}.".format(*analysis.pair)
    )
    height_in = 1.2 + 0.36 * len(summary)
    return [
        Plot("effects_by_modality", "Effect sizes by modality", caption, draw, height_in),
        Table("effects_by_modality", "Effect sizes by modality", summary.reset_index()),
    ]


def by_channel(analysis: Analysis) -> list[Block]:
    found = tested(analysis).assign(effect=lambda frame: frame["cohens_d"].abs())
    source = sources(found)
    summary = _summary(found, source)
    top = summary.head(_MOST_RANKED)
    modalities = found["modality"].groupby(source).first()[top.index]

    def draw(sheet: Sheet) -> None:
        titles = ["Spread", "Mean", "Significant"]
        spread, means, counts = points.panels_for(sheet, titles, sharey=True)
        colors = [naming.modality_color(modality) for modality in modalities]
        for place, (name, color) in enumerate(zip(top.index, colors, strict=True)):
            _box(sheet, spread, found["effect"][source == name], place, color)
        bars(means, list(top.index), top["mean |d|"], colors, "{:.2f}")
        bars(counts, list(top.index), top["significant"], colors, "{:.0f}")
        _size_axis(sheet, spread, "|Cohen's d|")
        means.set_xlabel("Mean |Cohen's d|")
        counts.set(xlabel="Features", xlim=(0, 1.2 * max(top["significant"].max(), 1)))
        counts.locator_params(axis="x", integer=True, nbins=5)

    caption = "Boxes span the quartiles, and whiskers the range. Compared: {} and {}.".format(
        *analysis.pair
    )
    title = "Channels and modalities, ranked by mean effect size"
    return [
        Plot("effects_by_channel", title, caption, draw, 1.2 + 0.19 * len(top)),
        Table("effects_by_channel", "Effect sizes by channel", summary.reset_index(), rows_shown=0),
    ]


def scalp_maps(analysis: Analysis) -> list[Block]:
    found = tested(analysis)
    placed = found[found["electrode"] != ""]
    bands = {band: placed[placed["measure"] == f"{band}_power"] for band in EEG_BANDS_HZ}
    maps = {band: own for band, own in bands.items() if len(own) >= _LEAST_ELECTRODES}
    if not maps:
        raise NotTestableError(
            f"Scalp maps need {_LEAST_ELECTRODES} EEG channels with 10-10 names."
        )
    reach = max(0.3, *(own["cohens_d"].abs().max() for own in maps.values()))

    def draw(sheet: Sheet) -> None:
        panels = sheet.panels(1, len(maps))
        lettered(panels, [f"{band.capitalize()} power" for band in maps])
        images = [
            _scalp(sheet, a, own, reach) for a, own in zip(panels, maps.values(), strict=True)
        ]
        scale = "Cohen's d ({} − {})".format(*analysis.pair)
        color_key(sheet, images[0], panels, scale, location="bottom", shrink=0.4, pad=0.04)

    caption = (
        "Seen from above, nose up. Colour between electrodes is interpolated. A large white dot "
        "marks a significant electrode."
    )
    return [Plot("scalp_maps", "Effect sizes over the scalp", caption, draw, 3.35)]


def _summary(found: pd.DataFrame, by: pd.Series) -> pd.DataFrame:
    columns = {
        "features": ("effect", "size"),
        "significant": ("significant", "sum"),
        "mean |d|": ("effect", "mean"),
        "median |d|": ("effect", "median"),
        "largest |d|": ("effect", "max"),
    }
    return found.groupby(by).agg(**columns).sort_values("mean |d|", ascending=False)


def _box(sheet: Sheet, axes: Any, values: pd.Series, place: int, fill: str = "none") -> None:
    least, low, middle, high, most = np.nanpercentile(values, (0, 25, 50, 75, 100))
    ink = {"color": sheet.colors.text, "linewidth": 0.8}
    axes.barh(place, high - low, 0.62, low, facecolor=fill, edgecolor=ink["color"], linewidth=0.8)
    axes.plot((middle, middle), (place - 0.29, place + 0.29), **ink | {"linewidth": 1.6})
    if fill != "none":
        axes.plot((least, low, np.nan, high, most), [place] * 5, **ink)


def _size_axis(sheet: Sheet, axes: Any, title: str) -> None:
    for edge in (0.3, 0.8):
        axes.axvline(edge, **guide(sheet, linestyle=":"))
    axes.use_sticky_edges = False
    axes.set(xlabel=title, xlim=(0, None))


def _scalp(sheet: Sheet, axes: Any, found: pd.DataFrame, reach: float) -> Any:
    from matplotlib.patches import Circle
    from scipy.interpolate import RBFInterpolator

    positions = np.array([electrode_position(name) for name in found["electrode"]])
    line = np.linspace(-1, 1, _MAP_PIXELS)
    pixels, d = np.stack(np.meshgrid(line, line), -1), found["cohens_d"].to_numpy()
    distances = np.linalg.norm(pixels[:, :, None] - positions, axis=-1)
    spline = RBFInterpolator(positions, d, kernel="multiquadric", epsilon=6, smoothing=1e-6)
    # A spline can swing beyond what was measured.
    field = spline(pixels.reshape(-1, 2)).reshape(pixels.shape[:2]).clip(d.min(), d.max())
    fade = np.clip((_REACH - distances.min(-1)) / 0.05, 0, 1)
    look = {"cmap": "RdBu_r", "vmin": -reach, "vmax": reach, "interpolation": "bilinear"}
    image = axes.imshow(field, origin="lower", extent=(-1, 1, -1, 1), alpha=fade, **look)
    ink = {"color": sheet.colors.text, "linewidth": 1.0}
    image.set_clip_path(axes.add_patch(Circle((0, 0), 1, fill=False, **ink)))
    axes.plot((-0.12, 0, 0.12), (0.993, 1.12, 0.993), **ink)
    turn = np.linspace(-np.pi / 2, np.pi / 2, 12)
    for side in (-1, 1):
        axes.plot(side * (0.99 + 0.09 * np.cos(turn)), 0.17 * np.sin(turn), **ink)
    marked = found["significant"].to_numpy()
    axes.scatter(*positions[~marked].T, 4, "black", linewidths=0)
    axes.scatter(*positions[marked].T, 22, "white", edgecolors="black", linewidths=0.7)
    axes.set(xlim=(-1.15, 1.15), ylim=(-1.05, 1.15), aspect=1)
    axes.set_axis_off()
    axes.set_anchor("S")
    points.feature_spots(sheet, axes, positions[:, 0], positions[:, 1], found.index)
    return image
