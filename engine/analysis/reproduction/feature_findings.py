"""The paper's Table 3 and the other numbers of its feature analysis, beside ours."""

from collections.abc import Callable, Mapping

import pandas as pd

from affectscope.engine.analysis.comparison import Correction, NotTestableError
from affectscope.engine.analysis.pages import Table, format_value
from affectscope.engine.analysis.statistics import ALPHA
from affectscope.engine.analysis.study import Analysis
from affectscope.engine.analysis.views import effects, points, relations
from affectscope.engine.analysis.views.differences import tested


def _largest_d(analysis: Analysis, modality: str) -> float:
    found = tested(analysis)
    return float(found["cohens_d"][found["modality"] == modality].abs().max())


def _mean_d(analysis: Analysis, source: str) -> float:
    found = tested(analysis)
    return float(found["cohens_d"][effects.sources(found) == source].abs().mean())


def _passing(analysis: Analysis, correction: Correction) -> int:
    return int((analysis.anova.p("f", correction) < ALPHA).sum())


def _class_bits(analysis: Analysis, modality: str) -> float:
    found = relations.information_by_modality(analysis).loc[modality]
    return round(float(found["best"] - found["best, shuffled"]), 3)


def _between(analysis: Analysis, column: str) -> float:
    pairs = relations.modality_pairs(analysis)[column]
    return round(float(pairs.get(("eeg", "gsr"), pairs.get(("gsr", "eeg"), float("nan")))), 3)


def _cross_importance(analysis: Analysis, part: str) -> float:
    shares = analysis.importance_among(points.cross_modal_features(analysis))
    return float(shares[shares.index.str.contains(part)].max())


_MEASURES: dict[str, tuple[float, Callable[[Analysis], float]]] = {
    "Features": (1307, lambda a: len(a.features)),
    "Variance in two components (%)": (11.1, lambda a: 100 * a.components.explained[:2].sum()),
    "Components for 80% of the variance": (30, lambda a: a.components.needed_for(0.8)),
    "Components for 95% of the variance": (38, lambda a: a.components.needed_for(0.95)),
    "Largest |d|, EEG": (1.42, lambda a: _largest_d(a, "eeg")),
    "Largest |d|, respiration": (1.06, lambda a: _largest_d(a, "respiration")),
    "Mean |d|, T8": (0.817, lambda a: _mean_d(a, "EEG T8")),
    "Mean |d|, Fp2": (0.565, lambda a: _mean_d(a, "EEG Fp2")),
    "Mean |d|, respiration": (0.485, lambda a: _mean_d(a, "Respiration")),
    "Mean |d|, GSR": (0.261, lambda a: _mean_d(a, "GSR")),
    "Importance of EEG with EMG (best feature)": (0.119, lambda a: _cross_importance(a, "_emg_")),
    "Importance of the pulse to breath ratio": (0.103, lambda a: _cross_importance(a, "_ratio")),
    "ANOVA: features kept by Benjamini-Hochberg": (389, lambda a: _passing(a, Correction.FDR)),
    "ANOVA: features kept by Bonferroni": (21, lambda a: _passing(a, Correction.BONFERRONI)),
    "Bits about the class, EEG": (0.144, lambda a: _class_bits(a, "eeg")),
    "Bits about the class, GSR": (0.015, lambda a: _class_bits(a, "gsr")),
    "Bits shared by EEG and GSR": (0.004, lambda a: _between(a, "shared_bits")),
    "|r| of EEG and GSR": (0.07, lambda a: _between(a, "abs_r")),
}


def feature_findings(analyses: Mapping[str, Analysis]) -> Table:
    rows = [
        {"Finding": name, "Published": format_value(value)}
        | {title: _measured(measure, analysis) for title, analysis in analyses.items()}
        for name, (value, measure) in _MEASURES.items()
    ]
    caption = (
        "Effect sizes are of HVHA against LVLA. The paper does not list its features, nor say how "
        "it estimated importance or information, so those rows compare only roughly. Our bits "
        "about the class are the best feature's, beyond what shuffled classes give."
    )
    return Table("table_3_findings", "Table 3. Feature analysis", pd.DataFrame(rows), caption)


def _measured(measure: Callable[[Analysis], float], analysis: Analysis) -> str:
    try:
        return format_value(measure(analysis))
    except (NotTestableError, KeyError):
        return format_value(None)
