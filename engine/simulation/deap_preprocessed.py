"""Simulated files in the layout of DEAP's preprocessed s01.dat and s01.mat."""

import pickle
import struct
from pathlib import Path

import numpy as np
from scipy import io, signal

from affectscope.engine.recording import FloatArray
from affectscope.engine.simulation.deap import Sitting

_RATE_HZ = 128
_BEFORE_VIDEO, _TRIAL_SAMPLES = 384, 8064
_GSR, _TEMPERATURE = 36, 39


def preprocessed(sitting: Sitting, effect: float, *, wrong_labels: bool) -> dict[str, FloatArray]:
    """`data` and `labels` in video order. `wrong_labels` gives the fault of a widespread copy."""
    recording = sitting.record(_RATE_HZ, effect)
    hour = np.vstack([stream.read() for stream in recording.streams])
    passband = signal.butter(4, (4, 45), "bandpass", fs=_RATE_HZ, output="sos")
    hour[:32] = signal.sosfiltfilt(passband, hour[:32] - hour[:32].mean(axis=0))
    hour[_GSR] = 1e6 / hour[_GSR]

    by_video = np.argsort(sitting.videos)
    firsts = np.round(sitting.onsets_s[by_video] * _RATE_HZ).astype(int) - _BEFORE_VIDEO
    data = np.array([hour[:, first : first + _TRIAL_SAMPLES] for first in firsts], np.float64)
    data[:, 32:] -= data[:, 32:, :_BEFORE_VIDEO].mean(axis=-1, keepdims=True)
    rng = np.random.default_rng([sitting.seed, sitting.number, 2])
    data[rng.integers(len(data)), _GSR, rng.integers(_TRIAL_SAMPLES)] = 2e5
    if sitting.number > 22:
        data[:, _TEMPERATURE] *= 2000

    labels = sitting.ratings[by_video]
    if wrong_labels:
        high_high = (labels[:, :2] > 5).all(axis=1)
        labels[high_high, :2] = (9 - labels[high_high, :2]).round(2)
    ordered = np.asfortranarray(data) if sitting.number % 2 else data
    return {"labels": labels, "data": ordered, "simulated": np.ones((1, 1))}


def write_mat(arrays: dict[str, FloatArray], path: Path) -> None:
    io.savemat(path, arrays)


def write_python2_pickle(arrays: dict[str, FloatArray], path: Path) -> None:
    """Python 3 cannot write the byte strings that make the real files need `latin1`."""

    def text(value: bytes) -> bytes:
        return pickle.BINSTRING + struct.pack("<i", len(value)) + value

    def whole(value: int) -> bytes:
        return pickle.BININT + struct.pack("<i", value)

    def group(*items: bytes) -> bytes:
        return b"".join([pickle.MARK, *items, pickle.TUPLE])

    def call(name: bytes, *arguments: bytes) -> bytes:
        return pickle.GLOBAL + name + group(*arguments) + pickle.REDUCE

    float64 = call(b"numpy\ndtype\n", text(b"f8"), whole(0), whole(1))
    float64 += group(whole(3), text(b"<"), pickle.NONE * 3, whole(-1) * 2, whole(0)) + pickle.BUILD
    ndarray = pickle.GLOBAL + b"numpy\nndarray\n"
    empty = call(b"numpy.core.multiarray\n_reconstruct\n", ndarray, group(whole(0)), text(b"b"))
    with path.open("wb") as file:
        file.write(pickle.PROTO + b"\x02" + pickle.EMPTY_DICT)
        for name, array in arrays.items():
            fortran = pickle.NEWTRUE if np.isfortran(array) else pickle.NEWFALSE
            shape = group(*map(whole, array.shape))
            state = group(whole(1), shape, float64, fortran, text(array.tobytes("A")))
            file.writelines([text(name.encode()), empty, state, pickle.BUILD, pickle.SETITEM])
        file.write(pickle.STOP)
