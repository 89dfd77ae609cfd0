"""Small files of each format, written without the readers' help."""

import struct

import edfio
import numpy as np

RATINGS_HEADER = (
    "Participant_id,Trial,Experiment_id,Start_time,Valence,Arousal,Dominance,Liking,Familiarity"
)
TWENTE = (
    "Fp1 AF3 F7 F3 FC1 FC5 T7 C3 CP1 CP5 P7 P3 Pz PO3 O1 Oz O2 PO4 P4 P8 CP6 CP2 C4 T8 FC6 FC2 F4 "
    "F8 AF4 Fp2 Fz Cz"
)
GENEVA = (
    "Fp1 AF3 F3 F7 FC5 FC1 C3 T7 CP5 CP1 P3 P7 PO3 O1 Oz Pz Fp2 AF4 Fz F4 F8 FC6 FC2 Cz C4 T8 CP6 "
    "CP2 P4 P8 PO4 O2"
)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def write_edf(path, seconds=60, markers=(), **signals):
    """`markers` are (onset, text) or (onset, text, duration); each signal is an array."""
    signals = signals or {"EDA": np.linspace(2, 3, seconds * 8)}
    path.parent.mkdir(parents=True, exist_ok=True)
    edfio.Edf(
        [
            edfio.EdfSignal(values, len(values) / seconds, label=label, physical_dimension="uS")
            for label, values in signals.items()
        ],
        annotations=[edfio.EdfAnnotation(m[0], (*m, None)[2], m[1]) for m in markers],
    ).write(path)
    return path


def raw_edf(channels, records, *, bdf=False, variant="", record_s="1", declared=None):
    """`channels` are (label, unit, digital values or a list of each record's bytes); gain is 1."""
    size, top = (3, 2**23) if bdf else (2, 2**15)

    def chunks(values):
        if isinstance(values, list):
            return values
        raw = np.asarray(values, "<i4").view("u1").reshape(-1, 4)[:, :size]
        return [part.tobytes() for part in np.split(raw, records)]

    def field(values, width):
        return b"".join(str(value).encode("latin-1").ljust(width) for value in values)

    data, n = [chunks(values) for _, _, values in channels], len(channels)
    return b"".join(
        [
            b"\xffBIOSEMI" if bdf else b"0       ",
            field(["", ""], 80),
            field(["01.02.23", "10.00.00", 256 * (n + 1)], 8),
            field([variant], 44),
            field([records if declared is None else declared, record_s], 8),
            field([n], 4),
            field([label for label, _, _ in channels], 16),
            field([""] * n, 80),
            field([unit for _, unit, _ in channels], 8),
            field(([-top] * n + [top - 1] * n) * 2, 8),
            field([""] * n, 80),
            field([len(parts[0]) // size for parts in data], 8),
            field([""] * n, 32),
            *(parts[record] for record in range(records) for parts in data),
        ]
    )


def xdf_chunk(tag, content):
    return b"\x04" + struct.pack("<IH", len(content) + 2, tag) + content


def xdf_header(number, name, width, rate, kind="float32", stream_type="", desc=""):
    xml = (
        f"<info><name>{name}</name><type>{stream_type}</type><channel_count>{width}</channel_count>"
        f"<nominal_srate>{rate}</nominal_srate><channel_format>{kind}</channel_format>"
        f"<desc>{desc}</desc></info>"
    )
    return xdf_chunk(2, struct.pack("<I", number) + xml.encode())


def xdf_samples(number, stamps, rows):
    """A stamp of None is left out. A row is an array or a text."""
    body = b"".join(
        (b"\0" if stamp is None else b"\x08" + struct.pack("<d", stamp))
        + (b"\x01" + bytes([len(row)]) + row.encode() if isinstance(row, str) else row.tobytes())
        for stamp, row in zip(stamps, rows, strict=True)
    )
    return xdf_chunk(3, struct.pack("<IBI", number, 4, len(stamps)) + body)


def xdf_offset(number, time, offset):
    return xdf_chunk(4, struct.pack("<Idd", number, time, offset))


def deap_arrays(seed=0, length=512):
    """DEAP's layout with trials of 4 s, and ratings in every quadrant."""
    random = np.random.default_rng(seed)
    labels = random.uniform(1, 9, (40, 4)).round(2)
    labels[:3, :2] = (8.5, 7), (2, 3), (5, 5)
    return {"data": random.normal(size=(40, 40, length)), "labels": labels}


def playing_order():
    """The Experiment_id and the start in seconds of each playing position."""
    random = np.random.default_rng(5)
    return random.permutation(40) + 1, 150 + np.cumsum(random.uniform(76, 90, 40)).round()


def write_ratings(path, labels, person=1):
    rows = [
        f"{person},{position},{video},{(start + 17) * 1e4:.0f},"
        + ",".join(map(str, labels[video - 1]))
        + ","
        for position, (video, start) in enumerate(zip(*playing_order(), strict=True), 1)
    ]
    return write(path, "\n".join([RATINGS_HEADER, *rows]) + "\n")


def write_deap_bdf(path, *, order=TWENTE, status=("Status",), gsr_unit="nS", lost=(), early=()):
    """An original recording at 2 Hz. Each channel holds the square of its number."""
    labels = [*order.split(), *(f"EXG{n}" for n in range(1, 9))]
    labels += ["GSR1", "GSR2", "Erg1", "Erg2", "Resp", "Plet", "Temp", *status]
    starts = playing_order()[1]
    seconds = int(starts[-1]) + 70
    codes = np.zeros(2 * seconds, int)
    for second, code in [(2, 1), (20, 1), *early, (seconds - 2, 7)]:
        codes[2 * second] = code
    for position, start in enumerate(starts.astype(int)):
        codes[[2 * start - 10, 2 * start + 120, 2 * start + 126]] = 3, 5, 1
        codes[2 * start] = 0 if position in lost else 4
    codes += np.where(np.arange(len(codes)) < seconds, 0x18FF00, 0x58FF00)
    units = {"GSR1": gsr_unit, "Temp": "Celsius"}
    channels = [
        (label, units.get(label, "uV"), np.full(len(codes), number**2))
        for number, label in enumerate(labels[:-1], 1)
    ]
    path.write_bytes(
        raw_edf([*channels, (labels[-1], "Boolean", codes)], 1, bdf=True, record_s=seconds)
    )
    return path
