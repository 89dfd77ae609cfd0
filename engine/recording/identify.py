"""A channel's signal type from what its source says about it. Unknown stays unknown."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from affectscope.engine.recording.channel import Basis, Channel, Signal
from affectscope.engine.recording.electrodes import BANK_LABEL, electrode_name, uses_bank_labels
from affectscope.engine.recording.units import canonical_unit, quantity_of

_WORDS = {
    Signal.MARKER: "marker markers status trig trigger triggers stim sti event events",
    Signal.EOG: "eog heog veog eogh eogv eogl eogr leog reog ieog seog electrooculogram",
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
    *("hr", "hrv", "ibi", "differentiated", "derivative"),
}
_ECG_LEAD = re.compile(r"(?:lead[ _]?)?(?:ML)?III?|aV[RLF]|lead[ _]?I", re.IGNORECASE)
# These are leads only beside another lead: V1 is also what R calls an unnamed column.
_DOUBTFUL_LEAD = re.compile(r"I|V[1-6]?|MCL1?")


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
    if _ECG_LEAD.fullmatch(label) and quantity_of(unit) in ("voltage", "arbitrary", ""):
        return Channel(label, Signal.ECG, unit, basis=Basis.LABEL)
    if unit in ("µS", "nS") and not named and not electrode_name(label):
        return Channel(label, Signal.GSR, unit, basis=Basis.LABEL)
    return Channel(label, Signal.OTHER, unit, basis=Basis.LABEL if named else Basis.UNKNOWN)


def signal_named(word: str) -> str | None:
    """The built-in signal type for one of its usual names, such as `eda` or `ppg`."""
    return _SIGNAL_OF_WORD.get(word.lower())


def settle_montage(channels: Sequence[Channel]) -> tuple[Channel, ...]:
    """Revise guesses from labels that, seen together, turn out to be sockets or ECG leads."""
    banked = uses_bank_labels([channel.label for channel in channels])
    has_leads = any(_ECG_LEAD.fullmatch(channel.label) for channel in channels)

    def settled(channel: Channel) -> Channel:
        guessed = channel.signal == Signal.EEG and channel.basis == Basis.LABEL
        if guessed and banked and BANK_LABEL.fullmatch(channel.label):
            return replace(channel, signal=Signal.OTHER, basis=Basis.UNKNOWN)
        if has_leads and channel.basis == Basis.UNKNOWN and _DOUBTFUL_LEAD.fullmatch(channel.label):
            return replace(channel, signal=Signal.ECG, basis=Basis.LABEL)
        return channel

    return tuple(map(settled, channels))


def _named_signal(text: str, vocabulary: dict[str, str]) -> str | None:
    # Both readings count, for `SkinTemp` and for `hEOG` or `EmG`.
    words = re.findall(r"[a-z]+", f"{text} {re.sub(r'(?<=[a-z])(?=[A-Z])', ' ', text)}".lower())
    if _NOT_THE_SIGNAL.intersection(words):
        return Signal.OTHER
    signals = [vocabulary[word] for word in words if word in vocabulary]
    return next((s for s in signals if s != Signal.EEG), signals[0] if signals else None)
