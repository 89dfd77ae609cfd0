"""Finds processors, built in or a lab's own, through the `affectscope.processors` entry point."""

from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points

from pydantic import ValidationError

from affectscope.engine.errors import InputError
from affectscope.engine.features.contract import Processor
from affectscope.engine.features.settings import ProcessingSettings
from affectscope.engine.recording import Signal

_DECLARATIONS = ("signal", "features", "working_rate_hz")


@dataclass(frozen=True)
class Installed:
    """`broken` says why a plugin did not load; the others work without it."""

    classes: dict[str, type[Processor]]
    versions: dict[str, str]
    broken: dict[str, str]


@cache
def installed() -> Installed:
    """The processors in the order of the built-in signals, and a lab's after them."""
    found = Installed({}, {}, {})
    order = {signal.value: place for place, signal in enumerate(Signal)}
    points = entry_points(group="affectscope.processors")
    for point in sorted(points, key=lambda point: (order.get(point.name, len(order)), point.name)):
        try:
            found.classes[point.name] = _checked(point.load())
        except Exception as error:
            found.broken[point.name] = f"could not be loaded ({type(error).__name__}: {error})"
        else:
            found.versions[point.name] = point.dist.version if point.dist else ""
    return found


def _checked(loaded: object) -> type[Processor]:
    if not (isinstance(loaded, type) and issubclass(loaded, Processor)):
        raise TypeError("it is not a subclass of Processor")
    if lacking := [name for name in _DECLARATIONS if not hasattr(loaded, name)]:
        raise TypeError(f"it does not declare {', '.join(lacking)}")
    loaded()
    return loaded


def processors(settings: ProcessingSettings | None = None) -> dict[str, Processor]:
    """Each processor that is switched on, with its settings, by name."""
    settings = settings or ProcessingSettings()
    return {
        name: _configured(name, kind, settings)
        for name, kind in installed().classes.items()
        if name not in settings.disabled
    }


def _configured(name: str, kind: type[Processor], settings: ProcessingSettings) -> Processor:
    try:
        return kind.model_validate(settings.processors.get(name, {}))
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, (name, *first["loc"])))
        raise InputError(f"The processor setting {field} is wrong: {first['msg']}.") from error


def complete_settings(settings: ProcessingSettings) -> ProcessingSettings:
    """With every default written out, so that a later version's defaults change nothing."""
    own = {name: each.model_dump(mode="json") for name, each in processors(settings).items()}
    return settings.model_copy(update={"processors": settings.processors | own})


def check_settings(settings: ProcessingSettings) -> None:
    """Refuse what a person mistyped: a processor or signal that does not exist, or a bad value."""
    signals = (*settings.channels, *settings.response_windows_s, *settings.movement_signals)
    for what, named, known in (
        ("processor", (*settings.processors, *settings.disabled), list(installed().versions)),
        ("signal", signals, signal_types()),
    ):
        for name in named:
            if name not in known and name not in installed().broken:
                raise InputError(f"There is no {what} {name!r}. There are: {', '.join(known)}.")
    processors(settings)


def plugin_signals() -> list[str]:
    """The signal types that installed plugins add."""
    named = dict.fromkeys(str(kind.signal) for kind in installed().classes.values())
    return [signal for signal in named if signal not in list(Signal)]


def signal_types() -> list[str]:
    return [*(signal.value for signal in Signal), *plugin_signals()]
