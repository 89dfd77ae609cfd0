import mne
import numpy as np
import pytest

from affectscope.engine.recording.electrodes import (
    electrode_name,
    electrode_position,
    electrode_sites,
    mirror_electrode,
)


@pytest.mark.parametrize(
    ("label", "name"),
    [
        ("EEG Fp1", "Fp1"),
        ("FP2", "Fp2"),
        ("EEG T3-REF", "T7"),
        ("t6", "P8"),
        ("Fcz.", "FCz"),
        ("TP10", "TP10"),
        ("A1", None),
        ("EEG A2-A1", None),
        ("Fp1-F7", None),
        ("T1", None),
        ("C17", None),
    ],
)
def test_labels_name_electrodes(label, name):
    assert electrode_name(label) == name


def test_a_socket_of_a_dense_cap_is_not_the_site_of_that_name():
    sockets = [f"{bank}{number}" for bank in "ABCD" for number in range(1, 33)]
    assert set(electrode_sites(sockets)) == {None}


def test_mirrors_cross_the_midline():
    assert [mirror_electrode(name) for name in ("F3", "TP10", "Cz")] == ["F4", "TP9", "Cz"]


def test_positions_agree_with_mnes_64_electrode_cap():
    for name, (x, y, z) in (
        mne.channels.make_standard_montage("biosemi64").get_positions()["ch_pos"].items()
    ):
        # The ring through Fpz and Oz lies 92 degrees from the vertex there, and at 0.8 here.
        radius = np.degrees(np.arctan2(np.hypot(x, y), z)) / 92 * 0.8
        expected = radius * np.array([x, y]) / (np.hypot(x, y) or 1)
        assert electrode_position(name) == pytest.approx(expected, abs=0.04), name
