"""How often noise passes as above chance: python -m tests.benchmarks.model_null [SEEDS]

Every person and trial has a signature, and the labels are random. The linear models get SEEDS
seeds on 40 trials; the networks and the 1280 trials get fewer, as they cost more.
The networks skip the 1280 trials in windows and within people, the slowest cases.
"""

import sys
from itertools import product

import numpy as np

from affectscope.engine.learning.evaluation import evaluate
from affectscope.engine.learning.recipes import DEFAULT, PAPER
from affectscope.engine.learning.results import Split
from tests.engine.learning.tables import make_table

SIZES = {40: (2, 20), 1280: (32, 40)}


def runs(seeds):
    """Each case with its seeds. No two cases share a seed, so their results are independent."""
    cases = product(SIZES, ("linear", "hybrid"), (DEFAULT, PAPER), Split, (1, 3))
    for number, (size, architecture, recipe, split, windows) in enumerate(cases):
        fewer = (20 if architecture == "hybrid" else 1) * (20 if size > 40 else 1)
        own = range(1000 * number, 1000 * number + max(seeds // fewer, 1))
        if size > 40 and architecture == "hybrid" and (windows > 1 or split is Split.WITHIN):
            continue
        yield size, recipe.but(architecture=architecture), split, windows, own


def main(seeds):
    groups = {}
    for size, recipe, split, windows, own in runs(seeds):
        people, trials = SIZES[size]
        for seed in own:
            table = make_table(
                people=people, trials=trials, windows=windows, features=300, seed=seed
            )
            score = evaluate(table, recipe, split=split, folds=3, baselines=False)
            outcome = (score.above_chance, score.balanced_accuracy - score.chance)
            for key in (f"{size} trials, {recipe.title}", f"split {split}"):
                groups.setdefault(key, []).append(outcome)
    for key, outcomes in sorted(groups.items()):
        passed, excess = np.array(outcomes).T
        print(f"{key}: {passed.sum():.0f} of {len(passed)} pass; mean excess {excess.mean():+.3f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 60)
