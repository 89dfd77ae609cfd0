"""The statistics beside a SciPy loop, their false alarms, the report, and the Study workspace."""

import time
from functools import partial

import numpy as np
from scipy import stats

from affectscope.engine.analysis.choices import Choices
from affectscope.engine.analysis.report import write_report
from affectscope.engine.analysis.study import Analysis
from affectscope.engine.analysis.views.listing import VIEWS
from tests.benchmarks.measure import Figure, command_cost, longest_freeze_s, seconds
from tests.engine.analysis.tables import NAMES, changed, made_up_table, numbered_names

FEATURES = [*NAMES, *numbered_names(1307 - len(NAMES))]
RUNS = 200


def ours(table, pooled=True):
    analysis = Analysis(table, Choices(pooled=pooled))
    return analysis.comparison, analysis.anova


def scipy_loop(table):
    """The same tests, effect size and corrections, one feature at a time."""
    values, labels = table.frame[table.feature_names].to_numpy(), table.frame["label"].to_numpy()
    masks = {name: labels == name for name in np.unique(labels)}
    found = []
    for column in values.T:
        groups = {name: column[mask & ~np.isnan(column)] for name, mask in masks.items()}
        a, b = groups["HVHA"], groups["LVLA"]
        pooled = ((len(a) - 1) * a.var(ddof=1) + (len(b) - 1) * b.var(ddof=1)) / (
            len(a) + len(b) - 2
        )
        tests = (
            stats.ttest_ind(a, b, equal_var=False),
            stats.mannwhitneyu(a, b),
            stats.ks_2samp(a, b),
        )
        p = [test.pvalue for test in (*tests, stats.f_oneway(*groups.values()))]
        found.append([(a.mean() - b.mean()) / np.sqrt(pooled), *p])
    return stats.false_discovery_control(np.array(found)[:, 1:])


def speed(table):
    holes = np.random.default_rng(0).random((1280, 1307)) < 0.02
    holed = changed(table, **table.frame[FEATURES].mask(holes))
    for title, each in (("1280 by 1307", table), ("1280 by 1307, 2% missing", holed)):
        peer = seconds(partial(scipy_loop, each), 1, warm_up=False)
        task, own = f"Pooled tests and ANOVA, {title}", seconds(partial(ours, each))
        yield Figure(task, "Python", own, peer=peer, peer_name="SciPy loop", target="10 times")
    sizes = {
        "40 by 1307": made_up_table(people=1, trials=40, names=FEATURES),
        "1280 by 1307": table,
        "12,800 by 1307": made_up_table(people=320, trials=40, names=FEATURES),
    }
    for title, each in sizes.items():
        own = seconds(partial(ours, each, pooled=False), 3)
        yield Figure(f"Default tests and ANOVA, {title}", "Python", own)


def false_alarms():
    """People differ by 3 SD, trials have three windows, and half the tables are skewed."""
    alarms, found, names = np.zeros(5), 0, numbered_names(100)
    for seed in range(RUNS):
        shape = {"people": 20, "trials": 24, "names": names, "skewed": seed % 2}
        analysis = Analysis(made_up_table(seed, windows=3, **shape))
        two, pooled = analysis.comparison, analysis.compare(analysis.pair, pooled=True)
        tests = [*(two.p(test) for test in two.tests), analysis.anova.p("f"), pooled.p("t")]
        alarms += [(p < 0.05).any() for p in tests]
        planted = Analysis(
            made_up_table(seed, effects={names[0]: 1.0}, **shape | {"skewed": False})
        )
        found += planted.comparison.frame["significant"].iloc[0]
    titles = ("paired t", "Wilcoxon", "paired KS", "repeated-measures ANOVA")
    for title, count in zip(titles, alarms, strict=False):
        task = f"Runs that flag any feature with no effect, {title}"
        yield Figure(task, "Python", 100 * count / RUNS, "%", target="about 5% at most")
    yield Figure("The same with the paper's pooled t", "Python", 100 * alarms[-1] / RUNS, "%")
    yield Figure("Runs that find a planted effect of 1 SD", "Python", 100 * found / RUNS, "%")


def window(path):
    from affectscope.gui.main import create_application
    from affectscope.gui.window import MainWindow

    create_application()
    main = MainWindow()
    main.show_workspace("Study")
    main.show()
    study = main.study

    def timed(action):
        started = time.perf_counter()
        return longest_freeze_s(action, lambda: not study.busy), time.perf_counter() - started

    timed(lambda: None)
    freeze_s, open_s = timed(partial(study.open_inputs, [path]))
    yield Figure("Open a table of 1280 by 1307 to its first figure", "window", open_s)
    views = [view.title for each in VIEWS.values() for view in each][1:]
    freezes_s, waits_s = zip(*(timed(partial(study.page.show_view, v)) for v in views), strict=True)
    yield Figure("A view's first showing, median", "window", float(np.median(waits_s)))
    yield Figure("A view's first showing, slowest", "window", max(waits_s))
    yield Figure("Longest freeze on opening", "window", freeze_s, target="100 ms")
    yield Figure("Longest freeze over all views", "window", max(freezes_s), target="100 ms")
    main.close()


def run(scratch):
    table = made_up_table(people=32, trials=40, names=FEATURES, effects={"cardiac.rate": 1})
    path = scratch / "features.csv"
    table.write(path)
    yield from window(path)
    yield from speed(table)
    yield from false_alarms()
    wall_s, peak_mb = command_cost("analyze", path, "--out", scratch / "large.html")
    yield Figure("The whole report, 1280 by 1307", "command", wall_s)
    yield Figure("Its peak memory", "command", peak_mb, "MB")
    small = Analysis(made_up_table(people=1, trials=40, names=FEATURES))
    write = partial(write_report, small, scratch / "small.html")
    yield Figure("The whole report, 40 by 1307", "Python", seconds(write, 1, warm_up=False))
