"""Writes the reference page: `python -m affectscope.engine.features.reference docs/features.md`."""

import json
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from pydantic import BaseModel

from affectscope.engine.features.catalogue import catalogue
from affectscope.engine.features.registry import processors
from affectscope.engine.features.settings import ProcessingSettings

_OPENING = """\
# Features and settings

This page is generated from what the processors declare, by
`python -m affectscope.engine.features.reference docs/features.md`.
[Signals](signals.md) gives the methods and explains the table.

A name is `modality.measure`, or `modality.site.measure`.

| Site | Is | Examples |
|---|---|---|
| `<channel>` | An electrode under its modern name, a muscle, an EOG lead, or else the label | \
`Fp1`, `T7`, `zygomaticus`, `trapezius`, `corrugator`, `vertical`, `horizontal` |
| `<pair>` | A left electrode and its mirror image | `F3-F4` |
| `<region>` | All EEG channels, or two or more electrodes of a lobe or side | `all`, `frontal`, \
`central`, `temporal`, `parietal`, `occipital`, `left`, `right` |

Where a signal cannot be converted to the unit shown, its amplitudes keep its own unit. `a.u.` is
whatever unit the sensor gives.
"""
_TITLES = {
    "eeg": "EEG",
    "gsr": "Skin conductance",
    "emg": "EMG",
    "eog": "EOG",
    "cross": "Cross-modal",
}


def _table(heads: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    lines = [heads, ("---",) * len(heads), *rows]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def _settings(model: BaseModel, prefix: str) -> Iterator[tuple[str, ...]]:
    defaults = model.model_dump(mode="json")
    for name, field in type(model).model_fields.items():
        meaning = ". ".join(filter(None, (field.title, field.description)))
        default = "unset" if defaults[name] is None else f"`{json.dumps(defaults[name])}`"
        yield f"`{prefix}{name}`", default, meaning


def reference_page() -> str:
    parts = [_OPENING]
    infos = list(catalogue().values())
    for modality in dict.fromkeys(info.modality for info in infos):
        rows = [(f"`{i.name}`", i.unit, i.definition) for i in infos if i.modality == modality]
        title = _TITLES.get(modality, modality.capitalize())
        parts += [f"## {title}\n", _table(("Feature", "Unit", "Definition"), rows)]
    own = (row for name, p in processors().items() for row in _settings(p, f"processors.{name}."))
    shared = _settings(ProcessingSettings(), "")
    parts += ["## Settings\n", _table(("Setting", "Default", "Meaning"), [*shared, *own])]
    return "\n".join(parts)


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(reference_page(), encoding="utf-8", newline="\n")
