"""Which reader a file needs. A reader's module is imported only when it is used."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum
from importlib import import_module
from pathlib import Path

from affectscope.engine.errors import CancelledError, InputError
from affectscope.engine.recording import Recording


class Format(Enum):
    """Each format's title, and the function that takes a path."""

    SESSION = ("an Affectscope session", ".sessions.hdf5.read_session")
    EDF = ("EDF or BDF", "edf.read_edf")
    DEAP = ("a DEAP file", "deap.read_deap_pickle")
    MAT = ("a MATLAB file", "matlab.read_matlab")
    E4 = ("an Empatica E4 export", "e4.read_e4")
    XDF = ("XDF", "xdf.read_xdf")
    BRAINVISION = ("BrainVision", "brainvision.read_brainvision")
    FIF = ("FIF", "mne_raw.read_fif")
    EEGLAB = ("an EEGLAB data set", "mne_raw.read_eeglab")
    BIOPAC = ("an AcqKnowledge file", "biopac.read_biopac")
    TABLE = ("a table of signals", "delimited.read_delimited")

    def read(self, path: Path) -> Recording:
        module, function = self.value[1].rsplit(".", 1)
        reader = getattr(import_module(f".{module}", __package__), function)
        with blaming(path, self.value[0]):
            recording: Recording = reader(path)
        return recording


_SUFFIXES = {
    Format.SESSION: ".h5 .hdf5",
    Format.EDF: ".edf .bdf",
    Format.DEAP: ".dat",
    Format.MAT: ".mat",
    Format.E4: ".zip",
    Format.XDF: ".xdf .xdfz .xdf.gz",
    Format.BRAINVISION: ".vhdr .vmrk .eeg",
    Format.FIF: ".fif .fif.gz",
    Format.EEGLAB: ".set",
    Format.BIOPAC: ".acq",
    Format.TABLE: ".csv .tsv .txt .csv.gz .tsv.gz .txt.gz",
}
_FORMATS = {suffix: kind for kind, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
RECORDING_SUFFIXES = tuple(_FORMATS)
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
E4_SIGNAL_FILES = ("BVP.csv", "EDA.csv", "TEMP.csv", "ACC.csv")


def suffix_of(path: Path) -> str:
    """In lower case, and with what precedes `.gz`."""
    suffixes = [suffix.lower() for suffix in path.suffixes]
    return "".join(suffixes[-2:] if suffixes[-1:] == [".gz"] else suffixes[-1:])


def stem_of(path: Path) -> str:
    return path.name if path.is_dir() else path.name[: len(path.name) - len(suffix_of(path))]


def is_dreamer(path: Path) -> bool:
    if format_of(path) != Format.MAT:
        return False
    from affectscope.engine.readers.mat5 import stored_variables

    with blaming(path, Format.MAT.value[0]):
        return "DREAMER" in stored_variables(path)


def format_of(path: Path) -> Format | None:
    if path.is_dir():
        is_e4 = sum((path / name).is_file() for name in E4_SIGNAL_FILES) >= 2
        return Format.E4 if is_e4 else None
    return _FORMATS.get(suffix_of(path))


def require_format(path: Path) -> Format:
    require_content(path)
    if (kind := format_of(path)) is None:
        known = " ".join(RECORDING_SUFFIXES)
        raise InputError(f"{path} is not a kind of recording that can be read. These are: {known}")
    return kind


def require_content(path: Path) -> None:
    if not path.exists():
        from affectscope.engine.sessions.journal import journal_path

        if journal_path(path).exists():
            raise InputError(
                f"{path} is not saved yet. If its recorder has stopped, run `affectscope recover`."
            )
        raise InputError(f"{path} does not exist.")
    if path.is_dir():
        return
    if not path.is_file():
        raise InputError(f"{path} is not an ordinary file.")
    if path.stat().st_size == 0:
        raise InputError(f"{path} is empty.")


@contextmanager
def blaming(path: Path, expected: str) -> Iterator[None]:
    """Libraries raise nearly anything on a damaged file. Users get one message."""
    try:
        yield
    except (InputError, CancelledError, ImportError):
        raise
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path} is not UTF-8 text. If it is a table, save it again as “CSV UTF-8”."
        ) from error
    except MemoryError as error:
        raise InputError(f"{path} needs more memory than there is, or is damaged.") from error
    except Exception as error:
        cause = " ".join(str(error).split())[:200].rstrip(".") or type(error).__name__
        raise InputError(f"{path} cannot be read as {expected}: {cause}.") from error
