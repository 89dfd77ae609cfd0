"""Leave-one-person-out scores on the public data: python -m tests.benchmarks.model_accuracy"""

from affectscope.engine.features.extract import load_features
from affectscope.engine.features.settings import ProcessingSettings
from affectscope.engine.learning.fitting import Task
from affectscope.engine.learning.folds import Running, run_folds
from affectscope.engine.learning.from_table import samples_from
from affectscope.engine.learning.recipes import DEFAULT, PAPER
from affectscope.engine.learning.report import evaluation_text
from affectscope.engine.learning.results import Split
from affectscope.engine.learning.scoring import score_outcomes
from affectscope.engine.learning.splits import make_folds
from tests.benchmarks.measure import DATA

# The window, and the people who were set aside before any recipe was compared.
STUDIES = {
    "stress-predict": (60, {f"S{number:02}" for number in (6, 12, 18, 24, 30, 34)}),
    "eegmat": (12, {f"Subject{number:02}" for number in (4, 10, 16, 22, 28, 34)}),
}


def main():
    for study, (window_s, set_aside) in STUDIES.items():
        inputs = [DATA / study / "trials.csv"]
        table = load_features(inputs, window_s=window_s, settings=ProcessingSettings())
        for recipe in (DEFAULT, PAPER):
            samples = samples_from(table, recipe)
            folds = make_folds(samples, Split.PARTICIPANT, len(samples.people), recipe.seed)
            task = Task(recipe, new_people=True)
            everyone = list(
                run_folds(samples, folds, task, study, baselines=True, running=Running())
            )
            unseen = [
                outcome
                for outcome in everyone
                if samples.people[samples.person[outcome.fold.test[0]]] in set_aside
            ]
            for who, outcomes in (("everyone", everyone), ("the people set aside", unseen)):
                score = score_outcomes(samples, outcomes, recipe, Split.PARTICIPANT, recipe.name)
                print(f"== {study}, {who}\n{evaluation_text(score)}\n", flush=True)


if __name__ == "__main__":
    main()
