"""Every view, in the order of the report and of the Study workspace's list."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from affectscope.engine.analysis.comparison import NotTestableError
from affectscope.engine.analysis.figure_style import Plot
from affectscope.engine.analysis.pages import Block, Notice
from affectscope.engine.analysis.study import Analysis
from affectscope.engine.analysis.views import (
    components,
    data,
    differences,
    effects,
    features,
    relations,
)


@dataclass(frozen=True)
class View:
    """A view has one figure at most. `paper` names its counterpart there."""

    title: str
    build: Callable[[Analysis], list[Block]]
    paper: str = ""
    in_report: bool = True

    def blocks(self, analysis: Analysis) -> list[Block]:
        """What the view shows, or the reason why these data cannot give it."""
        try:
            built = self.build(analysis)
        except NotTestableError as reason:
            return [Notice(f"{self.title}: not shown. {reason}", "muted")]
        simulated = analysis.table.simulated
        return [
            replace(one, simulated=simulated) if isinstance(one, Plot) else one for one in built
        ]


DISTRIBUTIONS = View("Distributions", features.distributions, "Figure 6")
OVER_TRIALS = View("Over trials", features.over_trials, "Figure 4a")

VIEWS = {
    "Data and quality": (
        View("Ratings and classes", data.ratings_and_balance, "Figure 5"),
        View("Trials", data.trial_list),
        View("Missing values", data.missing_values),
        View("Outlying trials", data.outlying_trials, "Figure 13a"),
        View("Skin conductance", data.skin_conductance_quality, "Figures 13b and 13c"),
    ),
    "Features": (
        View("Feature table", features.feature_table, in_report=False),
        View("Definitions", features.feature_catalogue),
        OVER_TRIALS,
        DISTRIBUTIONS,
        View("Autonomic signatures", features.signatures, "Figures 4b to 4d"),
        View("Cross-modal over trials", features.cross_modal_over_trials, "Figure 4e"),
    ),
    "Differences between classes": (
        View("Usual measures", differences.key_measures),
        View("Top features", differences.top_features, "Figure 8"),
        View("All tests", differences.test_table),
        View("Tests compared", differences.agreement, "Figure 9"),
        View("Pooled tests", differences.pooled_tests),
        View("Size against significance", differences.volcano, "Figure 10"),
        View("By modality", effects.by_modality, "Figure 11"),
        View("By channel", effects.by_channel, "Figure 12"),
        View("Scalp maps", effects.scalp_maps),
        View("ANOVA", differences.all_classes),
        View("Every pair", differences.every_pair),
    ),
    "Modalities together": (
        View("Correlations", relations.correlations, "Figure 14"),
        View("Mutual information", relations.class_information),
        View("Cross-modal importance", relations.cross_modal_importance, "Figure 7"),
        View("Contribution", relations.contribution, "Figure 16a"),
        View("Synergy", relations.synergy, "Figure 16b"),
    ),
    "Principal components": (
        View("Projections", components.projections, "Figures 15a to 15d"),
        View("Loadings", components.loadings, "Figure 15e"),
    ),
}
