import numpy as np
import pytest

from affectscope.engine.errors import InputError
from affectscope.engine.recording import Basis, Channel, Recording, Stream
from affectscope.engine.recording.mapping import ChannelRole, assign_roles


@pytest.fixture
def recording():
    samples = np.array([[30000, 2], [-30000, 5]], np.int16)
    return Recording(
        (
            Stream.from_array("amp", 1, [Channel("EX1", unit="µV"), Channel("EX2")], samples),
            Stream.from_array("wrist", 1, [Channel("EX1"), Channel("a=b")], samples),
        )
    )


@pytest.mark.parametrize(
    "text", ["a=b=gsr:uS", "4=gsr:uS", "wrist/a=b=GSR:microsiemens", "A=B=gsr:µS"]
)
def test_a_channel_is_named_by_label_number_or_stream(recording, text):
    channel = assign_roles(recording, [ChannelRole.parse(text)]).streams[1].channels[1]
    assert (channel.signal, channel.unit, channel.basis) == ("gsr", "µS", Basis.USER)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("EX1=emg", "amp/EX1 or wrist/EX1"), ("9=emg", "No channel is called"), ("EX2", "form")],
)
def test_an_unclear_role_is_refused(recording, text, cause):
    with pytest.raises(InputError, match=cause):
        assign_roles(recording, [ChannelRole.parse(text)])


def test_a_bipolar_pair_is_a_new_channel_that_does_not_overflow(recording):
    stream = assign_roles(recording, [ChannelRole("amp/EX1", "emg", minus="EX2")]).streams[0]
    assert (stream.channels[2].label, stream.channels[2].unit) == ("EX1-EX2", "µV")
    assert stream.read(rows=[2, 0]).tolist() == [[60000, -3], [30000, 2]]
