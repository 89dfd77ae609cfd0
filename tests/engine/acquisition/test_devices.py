import mne
import numpy as np
import pytest

from affectscope.engine.acquisition.devices import (
    DeclaredChannel,
    check_roles,
    describe_channels,
    wirings,
)
from affectscope.engine.errors import InputError
from affectscope.engine.recording import Basis, Recording, Stream
from affectscope.engine.recording.mapping import ChannelRole, assign_roles


def described(name, kind, rate_hz, labels, unit="", own_type=""):
    declared = [DeclaredChannel(label, unit, own_type) for label in labels]
    return describe_channels(name, kind, rate_hz, declared)


def biosemi(electrodes):
    sockets = [f"{bank}{number}" for bank in "ABCD" for number in range(1, 33)][:electrodes]
    labels = ["Trig1", *sockets, *(f"EX{n}" for n in range(1, 9)), "AUX1"]
    return described("BioSemi", "EEG", 2048, labels, "microvolts", "EEG")


@pytest.mark.parametrize(
    ("stream", "signals", "unit"),
    [
        (("Muse", "EEG", 256, ["TP9", "AF7", "Right AUX"], "microvolts"), "eeg eeg other", "µV"),
        (("Muse", "PPG", 64, ["PPG1", "PPG2", "PPG3"], "mmHg"), "other bvp bvp", "a.u."),
        (("Muse", "ACC", 52, ["X", "Y", "Z"], "g"), "motion motion motion", "g"),
        (
            ("EmotivDataStream-EEG", "EEG", 128, ["AF3", "Counter", "Markers"]),
            "eeg other marker",
            "µV",
        ),
        (("EDA", "EDA", 15, [""]), "gsr", "µS"),
        (("PPG_GRN", "PPGGreen", 25, [""]), "bvp", "a.u."),
        (("TEMP1", "Temperature", 7.5, [""]), "temperature", "°C"),
        (("PolarBand", "ECG", 130, ["ECG"]), "ecg", "µV"),
        (("Shimmer", "Signals", 51.2, ["GSR"], "kOhms"), "gsr", "kOhm"),
        (
            ("OpenSignals", "00:07:80", 1000, ["nSeq", "EDABITREV1", "RAW1"]),
            "other gsr other",
            "unknown",
        ),
        (("gsr", "GSR", 4, [""]), "gsr", "µS"),
        (("tmp", "Temp", 4, [""]), "temperature", "°C"),
        (("PsychoPy", "Markers", 0, [""]), "marker", "unknown"),
    ],
)
def test_devices_streams_are_understood(stream, signals, unit):
    channels = described(*stream).channels
    assert [channel.signal for channel in channels] == signals.split()
    assert channels[0].unit == unit


@pytest.mark.parametrize("name", ["obci_eeg1", "Some amplifier"])
def test_the_stream_type_eeg_makes_no_unnamed_channel_eeg(name):
    channels = described(name, "EEG", 250, [""] * 8).channels
    assert {(c.signal, c.basis) for c in channels} == {("other", Basis.UNKNOWN)}


@pytest.mark.parametrize("electrodes", [16, 32, 64])
def test_biosemi_cap_maps_agree_with_mne(electrodes):
    match = biosemi(electrodes)
    roles = wirings(match)[f"{electrodes}-electrode cap"] + wirings(match)["EX1 to EX8 as in DEAP"]
    raw = Stream.from_array("BioSemi", 2048, match.channels, np.zeros((len(match.channels), 1)))
    (stream,) = assign_roles(Recording((raw,)), roles).streams
    expected = mne.channels.make_standard_montage(f"biosemi{electrodes}").ch_names
    assert [stream.channels[row].label for row in stream.rows_of("eeg")] == expected
    assert [stream.channels[row].label for row in stream.rows_of("emg")] == ["zEMG", "tEMG"]


@pytest.mark.parametrize("name", ["AUX1", "BioSemi/AUX1", "42"])
def test_biosemis_auxiliary_input_is_refused_as_gsr(name):
    with pytest.raises(InputError, match="undemodulated carrier"):
        check_roles(biosemi(32), [ChannelRole(name, "gsr")])


def test_a_devices_sample_counter_is_found():
    assert described("EmotivDataStream-EEG", "EEG", 128, ["Timestamp", "Counter"]).counter_row == 1
