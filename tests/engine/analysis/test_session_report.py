import html
import re
from dataclasses import replace
from datetime import datetime

import numpy as np
import pytest

from affectscope.engine.analysis.pages import Table
from affectscope.engine.analysis.session_report import (
    ReportOptions,
    session_page,
    write_session_report,
)
from affectscope.engine.features.settings import ProcessingSettings
from affectscope.engine.progress import no_progress
from affectscope.engine.recording import (
    Annotation,
    AnnotationKind,
    Channel,
    Estimate,
    Recording,
    Stream,
)
from affectscope.engine.sessions.hdf5 import write_session
from affectscope.engine.simulation.participant import simulate_session

NOTE = "<script>alert('Mira')</script> $x^2$"


@pytest.fixture(scope="module")
def session():
    rates_hz = {"eeg": 256, "gsr": 32}
    recording = simulate_session(trials=2, trial_s=12, baseline_s=12, rates_hz=rates_hz).recording
    return replace(
        recording,
        annotations=(
            Annotation(3, 0, NOTE, AnnotationKind.NOTE),
            Annotation(5, 1, "BAD", AnnotationKind.BAD),
        ),
        estimates=(Estimate(25, "gone", {"HVHA": 0.9, "LVLA": 0.1}),),
        started_at=datetime(2025, 3, 4, 10),
    )


def page_of(recording, **options):
    page = session_page(recording, ReportOptions(**options), no_progress)
    return {section.title: section.blocks for section in page.sections}


def test_the_report_is_one_file_in_which_text_stays_text(session, tmp_path):
    write_session_report(session, tmp_path / "report.html")
    text = (tmp_path / "report.html").read_text("utf-8")
    assert "<script" not in text and NOTE in html.unescape(text)
    assert all(
        link.startswith(("#", "data:")) for link in re.findall(r'(?:src|href)="([^"]*)', text)
    )
    assert text.count("<img") == 5 and "Simulated data" in text
    assert "its score cannot be given" in text
    assert [path.name for path in tmp_path.iterdir()] == ["report.html"]


def test_methods_follow_the_settings_that_were_used(session):
    usual = page_of(session)["Methods"][0]
    for words in ("from 1 to 45 Hz", "to the average", "cvxEDA", "50 and 60 Hz", "1 bad span"):
        assert words in usual
    assert "pulse" not in usual
    chosen = {
        "eeg": {"highpass_hz": 4, "reference": "recorded"},
        "gsr": {"decomposition": "filter"},
    }
    methods = page_of(session, settings=ProcessingSettings(mains_hz=60, processors=chosen))[
        "Methods"
    ][0]
    for words in ("from 4 to 45 Hz", "its own reference", "a filter pair", "at 60 Hz"):
        assert words in methods
    assert "cvxEDA" not in methods


def test_a_flat_channel_is_named(session):
    eeg = session.streams[0]
    samples = eeg.read().copy()
    samples[1] = 0
    broken = replace(session, streams=(Stream.from_array("EEG", 256, eeg.channels, samples),))
    (faults,) = [block.frame for block in page_of(broken)["Quality"] if isinstance(block, Table)]
    fault = faults.set_index("Channel").loc[eeg.channels[1].label]
    assert fault["Bad (%)"] == 100 and "flat" in fault["Commonest fault"].lower()


def test_an_anonymous_report_has_no_date_or_note(session):
    text = repr(page_of(session, anonymize=True))
    assert "Mira" not in text and "2025" not in text
    assert "Mira" in repr(page_of(session)["Notes"][0].frame.Text[0])


@pytest.mark.parametrize("count", [0, 2])
def test_the_command_reports_on_sessions_of_hardly_any_samples(cli, tmp_path, count):
    stream = Stream.from_array("S", 4, [Channel("EDA", "gsr", "µS")], np.ones(count))
    write_session(Recording((stream,), participant="p1"), tmp_path / "data" / "p1.h5")
    assert cli("report", tmp_path / "data", "--out", tmp_path / "reports").returncode == 0
    assert "no trials" in (tmp_path / "reports" / "p1.html").read_text("utf-8")
    again = cli("report", tmp_path / "data" / "p1.h5", "--out", tmp_path / "reports" / "p1.html")
    assert again.returncode == 1 and "already exists" in again.stderr
