"""Several audits of one model, beside what a regulator's opinion and a standard ask. It claims no compliance."""

from collections.abc import Iterator, Sequence

from faceaudit.reports.document import Status, Table, status_of
from faceaudit.reports.wording import signed
from faceaudit.results.kinds import audit_kind
from faceaudit.results.result import Input, Result
from faceaudit.results.verdict import Assessment, worst_case, worst_verdict

type Row = tuple[str, str | None, str | None]  # what is asked, and the `asks` and view that answer it

_EDPB: list[Row] = [
    ("Attribute inference (55)", "attributes", None),
    ("Membership inference (55)", "membership", None),
    ("Model inversion, reconstruction (55)", "reconstruction", None),
    ("Reconstruction by direct access to the model (44)", "reconstruction", "weights"),
    ("Exfiltration, regurgitation (55)", None, None),
    ("Insignificant risk to every single person (43)", None, None),
    ("Design, reviews, documentation (49–54, 56–58)", None, None),
]
_ISO: list[Row] = [
    ("Irreversibility of templates", "reconstruction", "embedding"),
    ("Unlinkability of templates", None, None),
    ("Confidentiality, integrity, renewability", None, None),
]
_DOCUMENTS = {
    "EDPB Opinion 28/2024": (
        _EDPB,
        "In brackets, its paragraphs. A test is evidence only about the attacks tried (55). A model that is built to "
        "give out data on the people it was trained on is never anonymous (29).",
    ),
    "ISO/IEC 24745:2022": (
        _ISO,
        "From its public scope and from the literature, not from its text. Neither table is a finding of compliance.",
    ),
}


def dossiers(results: Sequence[Result], assessments: Sequence[Assessment]) -> Iterator[Table]:
    """For each model that more than one kind of audit has examined."""
    models: dict[Input | None, dict[str, list[Assessment]]] = {}
    for result, assessment in zip(results, assessments, strict=True):
        if asks := audit_kind(result.kind).asks:
            models.setdefault(result.subject, {}).setdefault(asks, []).append(assessment)
    for model, audits in models.items():
        for document, (rows, caption) in _DOCUMENTS.items() if model and len(audits) > 1 else ():
            cells = [[asked, *_answer(audits.get(asks or "", []), view)] for asked, asks, view in rows]
            yield Table(
                f"{model and model.name} and {document}",
                ["It asks about", "Leakage", "Result"],
                cells,
                caption,
            )


def _answer(audits: list[Assessment], view: str | None) -> list[str | Status]:
    """The worst gated finding of the audits that attacked the view."""
    reaching = [one for one in audits if view is None or any(ruling.view == view for ruling in one.rulings)]
    rulings = [ruling for one in reaching for ruling in one.gated]
    if not (worst := worst_case([finding for ruling in rulings for finding in ruling.findings])):
        return ["", Status("not tested", "inconclusive")]
    verdict = worst_verdict([ruling.verdict for ruling in rulings])
    deciding = min((ruling for ruling in rulings if ruling.verdict == verdict), key=lambda r: bool(r.waiver))
    return [signed(worst.value), status_of(deciding)]
