"""The figures that the paper reports. Nothing here was measured by Affectscope."""

from typing import NamedTuple

from affectscope.engine.learning.recipes import Architecture

PEOPLE = 32


class Scores(NamedTuple):
    accuracy: float
    f1: float
    lvla_recall: float


TABLE_2 = {
    "lfilter (single pass)": (10.1, 32.1, 3.0, -240.0),
    "filtfilt (forward and backward)": (0.0, 0.0, 6.0, -480.0),
}
"""Mean and longest delay in ms, pass-band ripple in dB, and gain at Nyquist in dB."""

TABLE_4 = {
    Architecture.CNN: Scores(0.813, 0.79, 0.684),
    Architecture.CNN_LSTM: Scores(0.879, 0.85, 0.821),
    Architecture.CNN_TRANSFORMER: Scores(0.884, 0.86, 0.847),
    Architecture.LSTM_TRANSFORMER: Scores(0.862, 0.84, 0.793),
    Architecture.HYBRID: Scores(0.912, 0.88, 0.913),
}
DREAMER = Scores(0.764, 0.73, 0.812)
PARAMETERS = {
    Architecture.CNN: 120_000,
    Architecture.CNN_LSTM: 260_000,
    Architecture.CNN_TRANSFORMER: 310_000,
    Architecture.LSTM_TRANSFORMER: 290_000,
    Architecture.HYBRID: 544_659,
}
FIVE_FOLDS = "91.98% ± 1.70%"
BEST_EPOCH = "25 of 40"
SECONDS_PER_EPOCH = 5.9 * 60
ROWS_PER_SECOND = 790
FUSION_ACCURACY = {"EEG only": 0.954, "GSR only": 0.706, "EEG and GSR": 0.962}
