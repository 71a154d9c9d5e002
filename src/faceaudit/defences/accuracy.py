"""What a model is for: naming its people, and accepting them at a fixed rate of false matches."""

from collections.abc import Mapping

import numpy as np

from faceaudit.results.findings import FALSE_MATCH_RATES, Recognition


def recognition(
    scores: np.ndarray, person: np.ndarray, groups: Mapping[str, np.ndarray]
) -> list[Recognition]:
    """For everyone, and then for each group, which marks its people. `scores` has shape (probes, people)."""
    own = np.arange(scores.shape[1]) == person[:, None]
    genuine = scores[own]
    impostors = scores[~own].reshape(len(scores), -1)
    hits = genuine > impostors.max(axis=1)
    thresholds = [
        float(np.quantile(impostors, 1 - rate, method="higher")) if rate * impostors.size >= 1 else None
        for rate in FALSE_MATCH_RATES
    ]

    def above(found: np.ndarray) -> list[float | None]:
        return [None if threshold is None else float(np.mean(found > threshold)) for threshold in thresholds]

    shown = {"everyone": np.ones(len(person), bool)} | {name: among[person] for name, among in groups.items()}
    return [
        Recognition(
            group=name,
            photos=int(probes.sum()),
            rank1=hits[probes].mean(),
            accepts=above(genuine[probes]),
            false_matches=above(impostors[probes]),
            thresholds=thresholds,
        )
        for name, probes in shown.items()
        if probes.any()
    ]
