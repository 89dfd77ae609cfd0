"""Tables of signals, trial tables and sheets, as people save them."""

import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from affectscope.engine.errors import InputError
from affectscope.engine.readers import MissingRateError, ReadOptions, find_sources, read
from affectscope.engine.readers.sheets import load_sheet, read_sheet
from affectscope.engine.readers.text import parse_number
from affectscope.engine.recording import Baseline
from tests.engine.readers.files import write, write_edf

AT_10_HZ = ReadOptions(rate_hz=10)


def continental(text):
    return text.replace(",", ";").replace(".", ",").replace(",edf", ".edf")


def under_header(line):
    return lambda text: text.replace("\n", f"\n{line}\n", 1)


SAVINGS = {
    "clean": lambda text: text,
    "bom and crlf": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "tabs": lambda text: text.replace(",", "\t"),
    "decimal comma": continental,
    "sep line": lambda text: "sep=;\n" + continental(text),
    "title": lambda text: "Study 2, pilot\nExported,2024\n\n" + text,
    "empty rows": lambda text: under_header(",,,\n  ")(text) + "\n,,,\n",
    "units row": under_header("s,-,-,-"),
    "spaces": lambda text: text.replace(",", " , "),
    "quotes": lambda text: "".join('"' + line.replace(",", '","') + '"\n' for line in text.split()),
    "last separator": lambda text: text.replace("\n", ",\n"),
    "minus sign": lambda text: text.replace(",-", ",−"),
    "repeated header": lambda text: "{0}{1}{0}{2}".format(
        *text.splitlines(True)[:2], text.split("\n", 2)[2]
    ),
}
SIGNALS = "time_s,EDA[µS],ECG(mV),Temp\n" + "".join(
    f"{n / 10},{n / 8},{-1500.25 * n},33\n" for n in range(30)
)
TRIALS = (
    "file,participant,onset_s,duration_s,label,valence,arousal,room\n"
    "a.edf,007,0,10,baseline,,,B\na.edf,007,10.5,20,,7.25,3,A\nb.edf,007,5,20,,2,8.5,A\n"
)


@pytest.mark.parametrize("saving", SAVINGS)
def test_a_signal_table_reads_the_same_however_it_was_saved(tmp_path, saving):
    (stream,) = read(write(tmp_path / "a.csv", SAVINGS[saving](SIGNALS))).streams
    assert stream.rate_hz == 10 and not stream.gaps
    assert [(c.label, c.signal, c.unit) for c in stream.channels[:2]] == [
        ("EDA", "gsr", "µS"),
        ("ECG", "ecg", "mV"),
    ]
    assert_array_equal(stream.read(), [np.arange(30) / 8, -1500.25 * np.arange(30), [33] * 30])


@pytest.mark.parametrize("saving", [*SAVINGS, "xlsx", "ods", "total"])
def test_a_trial_table_reads_the_same_however_it_was_saved(tmp_path, saving):
    rest, _ = write_edf(tmp_path / "a.edf"), write_edf(tmp_path / "b.edf")
    if saving in ("xlsx", "ods"):
        frame = read_sheet(write(tmp_path / "t.csv", TRIALS)).rename(
            columns={"onset_s": "Onset (s)"}
        )
        frame.to_excel(path := tmp_path / f"t.{saving}", index=False, startrow=2, startcol=1)
    else:
        text = TRIALS + "Total,,15.5,50\n" if saving == "total" else SAVINGS[saving](TRIALS)
        path = write(tmp_path / "t.csv", text)
    first, second = (source.open().trials for source in find_sources([path]).sources)
    trial = first[1]
    assert (trial.participant, trial.onset_s, trial.valence) == ("007", 10.5, 7.25)
    assert (trial.baseline, trial.extra) == (Baseline(0, 10), {"room": "A"})
    assert (second[0].arousal, second[0].baseline) == (8.5, Baseline(0, 10, rest.resolve()))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("10.5", "soon", r"line 3: onset_s is 'soon'"),
        ("10.5,20", "10.5,0", "line 3: duration_s"),
        ("7.25", "72", "line 3: valence is 72.*scale_min"),
        ("7.25", "7,25", "line 3: there are 9 cells"),
        ("b.edf,007,5,", "a.edf,007,10.5,", "line 4: .*same span as on line 3"),
        ("duration_s", "length", "no column duration_s"),
        ("b.edf,007", "b.edf,", "line 4: participant is empty"),
    ],
)
def test_a_faulty_trial_table_is_refused_with_its_line(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        find_sources([write(tmp_path / "t.csv", TRIALS.replace(old, new))])


def test_a_missing_file_and_a_trial_past_the_end_are_said(tmp_path):
    write_edf(tmp_path / "a.edf", seconds=10)
    found = find_sources([write(tmp_path / "t.csv", TRIALS)])
    assert "b.edf, which does not exist" in found.problems[0]
    assert "outside the recording" in found.sources[0].open().trials[1].exclusion


def test_a_number_that_could_be_thousands_is_settled_by_the_sheet_or_refused(tmp_path):
    def first(text):
        return load_sheet(write(tmp_path / "s.csv", text), ["a"]).numbers("a")[0]

    assert first("a;b\n1.234;0,5\n") == first('a,b\n"1,234",0.5\n') == 1234
    assert first("a;b\n1,234;0,5\n") == first("a,b\n1.234,1\n") == 1.234
    with pytest.raises(InputError, match=r"line 2: a is '1,234', which could be 1.234 or 1234"):
        first("a;b\n1,234;1\n")


@given(st.floats(-1e9, 1e9), st.sampled_from([",.", ".,", " ,", "'.", "\u202f,"]))
def test_numbers_survive_any_grouping(value, marks):
    text = f"{value:,.4f}".translate(str.maketrans(",.", marks))
    assert parse_number(text, marks[1]) == float(f"{value:.4f}")


@given(
    st.lists(st.lists(st.floats(-1e12, 1e12), min_size=3, max_size=3), min_size=4, max_size=20),
    st.sampled_from([",.", ";.", ";,", "\t,", " .", "|."]),
    st.integers(1, 3),
)
def test_any_samples_survive_any_separator(tmp_path, rows, marks, width):
    frame = pd.DataFrame([[0.25] * 3, *rows], columns=["EDA", "ECG", "Resp"]).iloc[:, :width]
    frame.to_csv(tmp_path / "a.csv", sep=marks[0], decimal=marks[1], index=False)
    assert_array_equal(read(tmp_path / "a.csv", AT_10_HZ).streams[0].read().T, frame)


@pytest.mark.parametrize("missing", ["", "NaN", "n/a", "#DIV/0!"])
def test_a_missing_first_value_keeps_its_row(tmp_path, missing):
    path = write(tmp_path / "a.csv", f"EDA,ECG\n{missing},1\n2,2\n3,3\n4,4\n")
    assert_array_equal(read(path, AT_10_HZ).streams[0].read(), [[np.nan, 2, 3, 4], [1, 2, 3, 4]])


@pytest.mark.parametrize("line", [3, 4, 20])
def test_a_word_among_samples_is_refused_with_its_line(tmp_path, line):
    rows = ["EDA", *map(str, range(30))]
    rows[line - 1] = "oops"
    with pytest.raises(InputError, match=f"line {line}: 'oops'"):
        read(write(tmp_path / "a.csv", "\n".join(rows)), AT_10_HZ)


def test_units_inside_the_cells_are_refused_with_their_line(tmp_path):
    with pytest.raises(InputError, match="line 2: '5 µS'"):
        read(write(tmp_path / "a.csv", "ECG,EDA\n" + "1,5 µS\n" * 30), AT_10_HZ)


def test_a_row_cut_short_and_a_footer_are_left_out_with_a_notice(tmp_path):
    for ending, said in (("3.0,1", "cut short"), ("End of export,,,\n", "last lines")):
        recording = read(write(tmp_path / "a.csv", SIGNALS + ending))
        assert recording.streams[0].sample_count == 30 and said in recording.notices[0]


@pytest.mark.parametrize(
    ("heading", "spell"),
    [
        ("Time (ms)", lambda s: f"{s * 1000:.0f}"),
        ("timestamp", lambda s: f"{(1.7e9 + s) * 1000:.0f}"),
        ("time", lambda s: f"{s + 5:.4f}"),
        (
            "When",
            lambda s: f"{pd.Timestamp(1706831990 + s, unit='s'):%d/%m/%Y %I:%M:%S.%f %p}",
        ),
    ],
)
def test_times_give_the_rate_and_the_gaps(tmp_path, heading, spell):
    times_s = np.r_[0:1024, 1536:2048] / 51.2
    text = f"{heading},EDA\n" + "".join(f"{spell(s)},1\n" for s in times_s)
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(text.encode()))
    (stream,) = read(tmp_path / "a.csv.gz").streams
    assert stream.rate_hz == 51.2
    assert_allclose(stream.gaps, [(20, 30)], atol=0.002)


def test_whole_steps_of_time_without_a_unit_are_not_guessed(tmp_path):
    with pytest.raises(MissingRateError, match="--rate"):
        read(write(tmp_path / "a.csv", "time,EDA\n0,1\n4,1\n8,1\n12,1\n"))


def test_shimmer_has_a_row_of_units(tmp_path):
    names = (
        "TimestampSync_Unix",
        "GSR_Range",
        "GSR_Skin_Conductance",
        "GSR_Skin_Resistance",
        "PPG_A13",
    )
    text = '"sep=\t"\n' + "".join(f"Shimmer_FC32_{name}_CAL\t" for name in names)
    text += "\nms\tno_units\tuS\tkOhms\tmV\t\n"
    text += "".join(f"{1.7e12 + n * 7.8125}\t1\t2.5\t400\t1500\t\n" for n in range(300))
    (stream,) = read(write(tmp_path / "a.csv", text)).streams
    assert stream.rate_hz == 128
    assert [(c.signal, c.unit) for c in stream.channels] == [
        ("other", "unknown"),
        ("gsr", "µS"),
        ("gsr", "kOhm"),
        ("bvp", "mV"),
    ]


def test_slower_columns_keep_their_rate_and_late_words_become_markers(tmp_path):
    rows = (
        f"{n / 100},{n},{n if n % 25 == 1 else ''},{'go' if n == 700 else 0}" for n in range(800)
    )
    recording = read(write(tmp_path / "a.csv", "\n".join(["time_s,ECG,EDA,marker", *rows])))
    slow = recording.streams[1]
    assert (slow.rate_hz, slow.sample_count) == (4, 32)
    assert_allclose(slow.times_s() * 100, slow.read()[0])
    assert [(a.onset_s, a.label) for a in recording.annotations] == [(7, "go")]


def test_empty_rows_without_times_stay_as_missing_samples_when_they_are_many(tmp_path):
    path = write(tmp_path / "a.csv", "EDA,ECG\n" + "1,1\n" * 10 + ",\n" * 100 + "1,1\n" * 10)
    assert (
        np.isnan(read(path, AT_10_HZ).streams[0].read()[0]).tolist()
        == [0] * 10 + [1] * 100 + [0] * 10
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("time,EDA\n0,5\n1,6\n2,5\n", "'time' has no unit"),
        ("time_s,EDA\n1,5\n1,6\n1,5\n", "too few rows of 'time_s'"),
        ("file,participant,onset_s,duration_s\na.edf,p,0,-1\n", "line 2: duration_s must"),
    ],
)
def test_a_refused_table_is_told_which_column_is_at_fault(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(write(tmp_path / "table.csv", text))


def test_a_file_that_several_people_share_is_missed_once(tmp_path):
    text = "file,participant,onset_s,duration_s\na.edf,p,0,1\na.edf,q,0,1\n"
    with pytest.raises(InputError) as refusal:
        read(write(tmp_path / "trials.csv", text))
    assert str(refusal.value).count("does not exist") == 1


def rated_table(folder, count, last="5", columns="", cells=""):
    """Two people share the trials, so neither has enough alone to tell the scale."""
    rows = [
        f"{n % 2}.edf,p{n % 2},{5 * n},4,4,{last if n == 0 else 2}{cells}" for n in range(count)
    ]
    for person in range(2):
        write_edf(folder / f"{person}.edf")
    header = f"file,participant,onset_s,duration_s,valence,arousal{columns}"
    return write(folder / "trials.csv", "\n".join([header, *rows, ""]))


@pytest.mark.parametrize("more", [(), (",scale_min,scale_max", ",,")])
def test_eight_trials_rated_up_to_5_without_a_scale_are_refused(tmp_path, more):
    for path in (rated_table(tmp_path, 8, "5", *more), tmp_path):
        with pytest.raises(InputError, match=r"trials\.csv.*ambiguous.*scale_min and scale_max"):
            find_sources([path])


@pytest.mark.parametrize(
    ("table", "scale"),
    [
        ((7,), (1, 9)),
        ((8, "5.5"), (1, 9)),
        ((8, "5", ",scale_min,scale_max", ",1,5"), (1, 5)),
        ((8, "5", ",scale_min,scale_max", ",1,9"), (1, 9)),
    ],
)
def test_a_small_table_a_high_rating_or_a_given_scale_is_not_ambiguous(tmp_path, table, scale):
    sources = find_sources([rated_table(tmp_path, *table)]).sources
    assert [t.scale for source in sources for t in source.trials] == [scale] * table[0]


def test_ambiguous_ratings_in_bids_events_are_left_out(tmp_path):
    write(tmp_path / "dataset_description.json", "{}")
    rows = "".join(f"{5 * n}\t4\tfilm\t4\t2\n" for n in range(8))
    header = "onset\tduration\ttrial_type\tvalence\tarousal\n"
    write(tmp_path / "sub-1/eeg/sub-1_task-a_events.tsv", header + rows)
    recording = read(write_edf(tmp_path / "sub-1/eeg/sub-1_task-a_eeg.edf"))
    assert [trial.valence for trial in recording.trials] == [None] * 8
    assert any("ambiguous" in notice for notice in recording.notices)
