"""What a finding of `reconstruct` holds beside its leakage."""

from faceaudit.results.findings import Detail, Point

NAMED, ACCEPTED = "named", "accepted"  # the subjects: by the judge, and by the audited system itself


class Reconstruction(Detail):
    KEY = "reconstruction"

    by_rank: list[Point] = []
    false_match_rate: float | None = None  # at which the system accepts
    renewed: float | None = None  # the share that is still accepted once people enrol with another photo
