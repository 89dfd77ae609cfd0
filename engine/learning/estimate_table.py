"""Estimates as a table."""

from collections.abc import Sequence

import pandas as pd

from affectscope.engine.learning.card import ModelCard
from affectscope.engine.recording import Estimate, Recording


def estimate_table(
    estimates: Sequence[Estimate], card: ModelCard, recording: Recording
) -> pd.DataFrame:
    """A row without an estimate has a reason, and no label or probabilities."""
    signals = dict.fromkeys(signal for each in estimates for signal in each.shares)
    return pd.DataFrame(
        {
            "time_s": [each.time_s for each in estimates],
            "label": [each.label for each in estimates],
            **{
                f"p_{name}": [each.probabilities.get(name) for each in estimates]
                for name in card.classes
            },
            "reason": [each.reason for each in estimates],
            **{
                f"share_{signal}": [each.shares.get(signal) for each in estimates]
                for signal in signals
            },
            "notes": [" ".join(each.state.get("notes", ())) for each in estimates],
            "simulated": recording.simulated,
        }
    )
