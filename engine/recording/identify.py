"""A channel's signal type from what its source says about it. Unknown stays unknown."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from affectscope.engine.recording.channel import Basis, Channel, Signal
from affectscope.engine.recording.electrodes import electrode_name
from affectscope.engine.recording.units import canonical_unit, quantity_of

_WORDS = {
    Signal.MARKER: "marker markers status trig trigger triggers stim event events",
    Signal.EOG: "eog heog veog eogh eogv eogl eogr electrooculogram",
    Signal.EMG: "emg zemg temg femg electromyogram zygomaticus corrugator trapezius",
    Signal.ECG: "ecg ekg electrocardiogram",
    Signal.GSR: "gsr eda edabitrev electrodermal galvanic conductance",
    Signal.BVP: "bvp ppg pleth plet pulse plethysmograph ppggreen ppgred ppginfrared",
    Signal.RESPIRATION: "resp rsp respiration respiratory respbit breathing",
    Signal.TEMPERATURE: "temp tmp temperature skt",
    Signal.MOTION: "acc accel accelerometer acceleration accx accy accz gyro gyroscope motion",
    Signal.EEG: "eeg",
}
_SIGNAL_OF_WORD = {word: signal for signal, words in _WORDS.items() for word in words.split()}
# `Pulse rate` is computed from a signal, and `Room temp` is not the person's.
_NOT_THE_SIGNAL = {
    *("rate", "bpm", "quality", "range", "count", "counter", "index", "impedance"),
    *("ambient", "room", "cpu", "battery", "timestamp", "tonic", "phasic", "peaks"),
}
# Dense caps of some makers are labelled by bank, A1 to D32, where C3 is not the 10-20 site.
_BANK_ONLY_LABEL = re.compile(r"[BDEGH]([1-9]|[12]\d|3[0-2])|[AC](1[1-9]|2\d|3[0-2])")
_BANK_LABEL = re.compile(r"[A-H]\d{1,2}")


def identify(
    label: str, *, unit: str | None = None, declared: str = "", extra_signals: Iterable[str] = ()
) -> Channel:
    """`declared` is the source's own word for this channel's type, such as `EDA` or `PPG`.

    `extra_signals` names the types that plugins add.
    """
    unit = canonical_unit(unit)
    vocabulary = {**{name: name for name in extra_signals}, **_SIGNAL_OF_WORD}
    named, stated = _named_signal(label, vocabulary), _named_signal(declared, vocabulary)
    # Amplifiers declare every input as EEG, so a label such as `ECG` or `Counter` outranks that.
    if stated and not (stated == Signal.EEG and named not in (None, Signal.EEG)):
        return Channel(label, stated, unit)
    if named and named != Signal.OTHER:
        return Channel(label, named, unit, basis=Basis.LABEL)
    if electrode_name(label) and quantity_of(unit) in ("voltage", "arbitrary", ""):
        return Channel(label, Signal.EEG, unit, basis=Basis.LABEL)
    if quantity_of(unit) == "conductance" and not named:
        return Channel(label, Signal.GSR, unit, basis=Basis.LABEL)
    return Channel(label, Signal.OTHER, unit, basis=Basis.LABEL if named else Basis.UNKNOWN)


def uses_bank_labels(labels: Iterable[str]) -> bool:
    """Whether labels such as C3 count a cap's sockets, and so name no electrode."""
    return sum(bool(_BANK_ONLY_LABEL.fullmatch(label)) for label in labels) >= 8


def settle_montage(channels: Sequence[Channel]) -> tuple[Channel, ...]:
    """Withdraw guesses of EEG from labels that, seen together, turn out to be sockets."""
    banked = uses_bank_labels(channel.label for channel in channels)

    def doubtful(channel: Channel) -> bool:
        guessed = channel.signal == Signal.EEG and channel.basis == Basis.LABEL
        return guessed and banked and bool(_BANK_LABEL.fullmatch(channel.label))

    return tuple(
        replace(channel, signal=Signal.OTHER, basis=Basis.UNKNOWN) if doubtful(channel) else channel
        for channel in channels
    )


def _named_signal(text: str, vocabulary: dict[str, str]) -> str | None:
    words = re.findall(r"[a-z]+", text.lower())
    if _NOT_THE_SIGNAL.intersection(words):
        return Signal.OTHER
    signals = [vocabulary[word] for word in words if word in vocabulary]
    return next((s for s in signals if s != Signal.EEG), signals[0] if signals else None)
