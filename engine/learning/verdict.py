"""Scores in plain words."""

from collections.abc import Mapping, Sequence

from affectscope.engine.learning.results import Score

BASELINE_TITLES = {
    "majority": "the commonest class",
    "shuffled": "shuffled labels",
    "linear": "a linear model",
    "forest": "a random forest",
    "elapsed_time": "elapsed time alone",
    "drift": "drift alone",
    "stimulus": "the stimulus alone",
    "participant": "the person's identity alone",
    "duration": "the trial's length alone",
    "baseline_file": "sharing a file with the baseline",
}
CLOCKS = ("elapsed_time", "drift")
CONFOUNDS = (*CLOCKS, "stimulus", "participant", "duration", "baseline_file")


def describe(score: Score) -> str:
    return "{:.2f} (95% interval {:.2f} to {:.2f})".format(score.value, *score.interval)


def word_verdict(
    score: Score,
    chance: float,
    baselines: Mapping[str, Score],
    confounds: Sequence[str],
    time_matched: Score | None,
) -> str:
    """`confounds` are the baselines that beat chance and that the model does not beat."""
    figures = f"balanced accuracy {describe(score)}, where chance is {chance:.2f}"
    sentences = [f"{_finding(score, chance)}: {figures}."]
    if confounds:
        rivals = [f"{BASELINE_TITLES[name]} ({baselines[name].value:.2f})" for name in confounds]
        sentences.append(f"It is no better than a confound: {' or '.join(rivals)}.")
    if not score.above_chance:
        return " ".join(sentences)
    if any(name in baselines and baselines[name].above_chance for name in CLOCKS):
        sentences.append(_word_schedule(time_matched))
    return " ".join(sentences)


def _finding(score: Score, chance: float) -> str:
    if score.above_chance:
        return "Better than chance"
    if score.interval[0] > chance:
        return "No better than chance, once people's own favourite classes are allowed for"
    return "No better than chance"


def _word_schedule(time_matched: Score | None) -> str:
    if time_matched is None:
        return (
            "The classes follow a schedule and too few windows can be matched for elapsed time, "
            "so these data cannot tell the classes from sensor drift."
        )
    opening = (
        "The classes follow a schedule. On windows matched for elapsed time it scores "
        f"{describe(time_matched)}"
    )
    if time_matched.above_chance:
        return f"{opening}, which the clock cannot explain."
    return f"{opening}, no better than chance, so the score may be sensor drift."
