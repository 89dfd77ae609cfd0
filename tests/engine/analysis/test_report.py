import html
import re

import numpy as np
import pandas as pd
import pytest

from affectscope.engine.analysis.choices import Choices
from affectscope.engine.analysis.figure_style import Plot, draw_plot, save_plot
from affectscope.engine.analysis.pages import Page, Section, Table, format_value, write_page
from affectscope.engine.analysis.report import analysis_page
from affectscope.engine.analysis.study import Analysis
from affectscope.engine.analysis.views.listing import VIEWS
from affectscope.engine.features.extract import load_features
from tests.engine.analysis.tables import NAMES, changed, made_up_table

MARKUP = "=<b>$\\x{$"


def summary_of(analysis):
    blocks = analysis_page(analysis).sections[0].blocks
    return " ".join(str(item) for block in blocks for item in getattr(block, "items", [block]))


def test_analyze_writes_every_view_of_a_simulated_table(cli, tmp_path):
    table = made_up_table(effects={"cardiac.rate": 3})
    table.write(tmp_path / "features.csv")
    out = tmp_path / "report.html"
    assert cli("analyze", tmp_path / "features.csv", "--out", out).returncode == 0
    text = html.unescape(out.read_text("utf-8"))
    assert "Heart rate is higher in HVHA than in LVLA" in text
    assert "Simulated data" in text
    assert "not shown" not in text
    assert not re.search(r"<script|https?:", text)
    for name in re.findall(r'href="\./([^"]+)"', text):
        assert pd.read_csv(tmp_path / name)["simulated"].all()
    tests = pd.read_csv(tmp_path / "report_files" / "tests.csv", index_col="feature")
    np.testing.assert_allclose(tests["t_p"][NAMES], Analysis(table).comparison.frame["t_p"])
    again = cli("analyze", tmp_path / "features.csv", "--out", out)
    assert again.returncode == 1
    assert "--overwrite" in again.stderr


def test_an_unknown_class_is_refused_with_the_file_and_nothing_is_written(cli, tmp_path):
    made_up_table().write(tmp_path / "f.csv")
    ended = cli("analyze", tmp_path / "f.csv", "--out", tmp_path / "r.html", "--classes", "a", "b")
    assert ended.returncode == 1
    assert "f.csv" in ended.stderr
    assert "HVHA, HVLA" in ended.stderr
    assert not list(tmp_path.glob("r*"))


def awkward_tables():
    table = made_up_table(people=3, trials=6)
    unrated = changed(table, valence=np.nan, arousal=np.nan)
    holes = np.random.default_rng(0).random(table.frame[NAMES].shape) < 0.6
    return {
        "one trial": made_up_table(people=1, trials=1),
        "one feature": made_up_table(people=2, trials=8, names=["lab.pupil"]),
        "no classes": changed(unrated, label=""),
        "one class": changed(unrated, label="rest"),
        "constant": changed(table, **dict.fromkeys(NAMES, 1.0)),
        "empty": changed(table, **dict.fromkeys(NAMES, np.nan)),
        "holes": changed(table, **table.frame[NAMES].mask(holes)),
    }


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", awkward_tables())
def test_every_view_gives_a_result_or_a_reason(kind):
    analysis = Analysis(awkward_tables()[kind], Choices(pooled=kind == "one feature"))
    assert summary_of(analysis)
    for view in (view for views in VIEWS.values() for view in views):
        blocks = view.blocks(analysis)
        assert blocks
        for plot in (block for block in blocks if isinstance(block, Plot)):
            assert draw_plot(plot).figure.axes


def test_a_users_text_stays_text_in_the_page_its_figure_and_its_table(tmp_path):
    plot = Plot("p", MARKUP, MARKUP, lambda sheet: sheet.panels()[0].set_title(MARKUP))
    table = Table("t", MARKUP, pd.DataFrame({MARKUP: [MARKUP]}))
    page = Page(MARKUP, MARKUP, [Section(MARKUP, [MARKUP, plot, table])])
    write_page(page, tmp_path / "page.html", folder=tmp_path / "parts")
    text = (tmp_path / "page.html").read_text("utf-8")
    assert MARKUP not in text
    assert html.escape(MARKUP) in text
    assert (tmp_path / "parts" / "t.csv").read_text("utf-8").split() == [f"'{MARKUP}"] * 2
    save_plot(plot, tmp_path / "figure.pdf")
    assert (tmp_path / "figure.pdf").read_bytes().startswith(b"%PDF")


def test_numbers_keep_three_digits_and_missing_ones_are_a_dash():
    values = [0.5, 99.96, 1234.5, 2.5e-9, np.nan, np.int64(7), np.True_, 0.0]
    shown = ["0.500", "100", "1234", "2.50e-09", "–", "7", "yes", "0"]
    assert list(map(format_value, values)) == shown


def test_heart_rate_is_higher_during_arithmetic(data):
    analysis = Analysis(load_features([data / "eegmat" / "trials.csv"]))
    assert analysis.comparison.frame["significant"]["cardiac.rate"]
    assert "Heart rate is higher in arithmetic than in rest" in summary_of(analysis)


def test_skin_conductance_is_higher_under_stress(data):
    analysis = Analysis(load_features([data / "stress-predict" / "trials.csv"]))
    level = analysis.comparison.frame.loc["gsr.level"]
    assert level["people_higher"] >= 15
    assert level["w_p"] < 0.05
    assert re.search("conductance level (is|may be) higher in stress than", summary_of(analysis))
