"""What a user tells a reader, where a file is silent or wrong."""

from dataclasses import dataclass

from affectscope.engine.errors import InputError
from affectscope.engine.readers.limits import MAX_RATE_HZ, MIN_RATE_HZ
from affectscope.engine.recording.mapping import ChannelRole


@dataclass(frozen=True)
class ReadOptions:
    """`participant` chooses one person where a file, folder or table holds several.

    With `remember`, whatever answers a question that a file leaves open is kept for that file.
    """

    roles: tuple[ChannelRole, ...] = ()
    rate_hz: float | None = None
    participant: str | None = None
    remember: bool = False

    def __post_init__(self) -> None:
        if self.rate_hz is not None and not MIN_RATE_HZ <= self.rate_hz <= MAX_RATE_HZ:
            raise InputError(
                f"A sampling rate lies between {MIN_RATE_HZ:g} and {MAX_RATE_HZ:,.0f} Hz, "
                f"which {self.rate_hz:g} does not."
            )


NO_OPTIONS = ReadOptions()


class MissingRateError(InputError):
    """The file does not say how fast it was sampled, so the user has to."""
