"""A whole audit in one file: how often a table of guesses names the right side of a coin."""

from pathlib import Path

import numpy as np

from faceaudit.options import PathLike
from faceaudit.reports.document import Outline, Table
from faceaudit.results.findings import Control, Detail, Finding
from faceaudit.results.gate import Gate, make_gate
from faceaudit.results.intervals import clustered_leakage
from faceaudit.results.kinds import AuditKind
from faceaudit.results.result import Audited, Input, Result
from faceaudit.results.verdict import judge


class Tosses(Detail):
    KEY = "tosses"

    right: int


def coins(*, guesses: PathLike, fair: bool = True, patient: bool = False, gate: Gate | None = None) -> Result:
    hits = np.loadtxt(guesses)
    finding = Finding(
        subject="side",
        attack="peeking",
        view="table",
        gated=True,
        people=len(hits),
        accuracy=hits.mean(),
        chance=0.5,
        leakage=clustered_leakage(hits, np.arange(len(hits)), 0.5),
        detail=Tosses(right=hits.sum()),
    )
    result = Result(
        kind="coins",
        findings=[finding],
        controls=[Control(name="fair", status="held", summary="The coin is fair.")] if fair else [],
        audited=Audited(
            inputs=[Input.of("guesses", Path(guesses))], settings={}, protocol={"patient": patient}, seed=0
        ),
    )
    return judge(result, make_gate(None, gate))


KIND = AuditKind(
    title="Coin audit",
    subject="Secret",
    function=f"{__name__}:coins",
    detail=Tosses,
    breadth=["table"].index,
    required=lambda result: [("fair", None, None)],
    outline=Outline(
        sentence=lambda result, leading: f"{Tosses.of(leading.worst).right} guesses were right.",
        summary=lambda result, assessment: [Table("Tosses", ["Coins"], [[str(result.findings[0].people)]])],
    ),
    repeated={"patient": (True,)},
)
