from affectscope.engine.analysis.figure_style import draw_plot, styled
from affectscope.engine.analysis.model_figures import size_and_speed
from affectscope.engine.learning.model_file import load_model
from affectscope.engine.palette import LIGHT


def test_a_small_cost_is_not_labelled_as_zero():
    small = {"parameters": 300, "seconds_per_epoch": 0.0048, "rows_per_second": 40.0}
    plot = size_and_speed({"tiny": load_model("demo").evaluation.model_copy(update=small)})
    with styled(LIGHT):
        panels = draw_plot(plot, LIGHT, (7, 5), 100).figure.axes
    assert [axes.texts[0].get_text() for axes in panels[:3]] == ["0.3", "0.0048", "0.04"]
