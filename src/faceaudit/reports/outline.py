"""From results to a report's content. Each audit adds its own `Outline`."""

from collections import Counter
from collections.abc import Iterable, Sequence

from faceaudit.errors import some
from faceaudit.reports.decision import by_text, caveat, leakage_of, next_steps, reasons
from faceaudit.reports.document import VERDICT_WORDS, Bullets, Section, Status, Table, filled, status_of
from faceaudit.reports.dossier import dossiers
from faceaudit.reports.glossary import CHOOSING_A_LIMIT, explained_words
from faceaudit.reports.wording import audited_name, interval, percent, signed, subject_name, view_name
from faceaudit.results.kinds import AUDIT_KINDS, audit_kind
from faceaudit.results.result import Result, Verdict
from faceaudit.results.verdict import (
    Assessment,
    Ruling,
    all_controls,
    assess,
    out_of_scope,
    worst_case,
    worst_verdict,
)

_TONES: dict[str, Verdict | None] = {
    "held": "pass",
    "failed": "fail",
    "weak": "inconclusive",
    "not-run": None,
}
_VIEWS = {
    "logits": "logits, the raw score for every person",
    "scores": "scores, how well a picture matches each enrolled person",
    "face": "the face alone",
    "face, scene": "the face alone, or the whole picture",
}
_WHY, _WAIVED, _NEXT = "Why", "Accepted risks", "What to do next"
_MOST_UNTESTED = 16  # phrases, for several audits together
_SCALE = "Leakage runs from 0 (guessing) to 1 (full disclosure), with its 95% interval."


def outline(results: Sequence[Result]) -> list[Section]:
    """A section per result. Several results get one more, in front, that sets them side by side."""
    assessments = [assess(result) for result in results]
    names = _distinct([(result.kind, audited_name(result)) for result in results])
    untested = [_untested(result, results) for result in results]
    sections = [_section(*parts) for parts in zip(results, assessments, names, untested, strict=True)]
    if len(sections) == 1:
        return sections
    return [
        _overview(sections, _side_by_side(results, assessments, names), dossiers(results, assessments)),
        *sections,
    ]


def _untested(result: Result, results: Sequence[Result]) -> list[str]:
    """What this audit left out, and the questions that no audit in the report put to the same model."""
    kind = audit_kind(result.kind)
    run = {other.kind for other in results if other.subject == result.subject}
    run |= {leak.kind for leak in result.repair.other_leaks} if result.repair else set()
    unasked = [audit_kind(name).asks for name in AUDIT_KINDS if kind.asks and name not in run]
    models = {other.subject for other in results if audit_kind(other.kind).asks}
    whose = f" of {audited_name(result)}" * (len(models) > 1)
    return [*(asks + whose for asks in unasked if asks), *kind.outline.untested(result)]


def _distinct(audits: list[tuple[str, str]]) -> list[str]:
    """Each audit's name, numbered where its kind and name occur twice."""
    return [
        f"{audit[1]} ({audits[: i + 1].count(audit)})" if audits.count(audit) > 1 else audit[1]
        for i, audit in enumerate(audits)
    ]


def _side_by_side(results: Sequence[Result], assessments: list[Assessment], names: list[str]) -> Table:
    rows: list[list[str | Status]] = []
    for result, assessment, name in zip(results, assessments, names, strict=True):
        rows += [[f"exposure: {one.kind}", name, "", Status("fail", "fail")] for one in result.exposures]
        for ruling in assessment.shown:
            subject = subject_name(result, ruling.subject)
            view = "" if ruling.view == "logits" else f" ({view_name(result, ruling.view)})"
            status = status_of(ruling, bool(result.exposures))
            rows.append([subject + view, name, interval(worst_case(ruling.findings)), status])
        if not (assessment.shown or result.exposures):
            rows.append(
                ["the files", name, "", Status(assessment.verdict or "not gated", assessment.verdict)]
            )
    order = list(dict.fromkeys(row[0] for row in rows))
    rows.sort(key=lambda row: order.index(row[0]))
    return Table("Side by side", ["Finding", "Audited", "Leakage", "Verdict"], rows, _SCALE)


def _overview(sections: list[Section], table: Table, dossier: Iterable[Table]) -> Section:
    verdict = worst_verdict([section.verdict for section in sections])
    ranked = sorted(sections, key=lambda section: (section.verdict != verdict, not section.waived))
    telling = [section for section in ranked if section.tone != "pass"] or ranked

    def gathered(title: str, among: list[Section], most: int | None = 1) -> Bullets:
        lists = [
            (one, block) for one in among for block in (*one.decision, *one.advice) if block.title == title
        ]
        names = by_text(
            (item, one.name)
            for one, block in lists
            if isinstance(block, Bullets)
            for item in block.items[:most]
        )
        return Bullets(title, [f"{some(own, 1)} – {item}" for item, own in names.items()])

    untested = list(dict.fromkeys(phrase for section in sections for phrase in section.untested))
    tally = Counter(section.verdict or "not gated" for section in sections)
    return Section(
        f"{len(sections)} audits: {', '.join(f'{count} {word}' for word, count in tally.items())}",
        verdict,
        f"{ranked[0].name}. {ranked[0].sentence}",
        filled(gathered(_WHY, telling), table, gathered(_WAIVED, ranked, None)),
        list(dossier),
        advice=filled(gathered(_NEXT, telling)),
        waived=verdict == "pass" and ranked[0].waived,
        untested=untested[:_MOST_UNTESTED]
        + ["what else each audit lists"] * (len(untested) > _MOST_UNTESTED),
    )


def _sentence(result: Result, assessment: Assessment) -> str:
    shown = assessment.shown
    deciding = [r for r in shown if r.gated and r.counted == assessment.verdict] or shown
    leading = max(deciding, key=leakage_of, default=None)
    said = [f"{exposure.summary} That alone fails the gate." for exposure in result.exposures[:1]]
    said.append(audit_kind(result.kind).outline.sentence(result, leading))
    if leading and leading.rise and leading.verdict in ("pass", "fail"):
        change = "is larger than in" if leading.rise.low > 0 else "shows no clear rise over"
        said.append(f"The leak {change} the baseline.")
    said.append(caveat(result, assessment))
    if scopes := [f"for {r.subject}, {scope}" for r in shown if (scope := out_of_scope(result, r.subject))]:
        said.append(f"This covers the labelled people only: {some(scopes, 2)}.")
    return " ".join(filter(None, said))


def _section(result: Result, assessment: Assessment, name: str, untested: list[str]) -> Section:
    kind = audit_kind(result.kind)
    audit = kind.outline
    controls = _controls(result, assessment)
    statuses = Counter(str(row[1]) for row in controls.rows)
    counts = ", ".join(f"{count} {status}" for status, count in statuses.items())
    tally = f"Controls, which check that the audit could have found a leak: {counts or 'none'}."
    return Section(
        f"{kind.title} of {name}",
        assessment.verdict,
        _sentence(result, assessment),
        filled(
            Bullets(_WHY, reasons(result, assessment)),
            _leakages(result, assessment.shown),
            Bullets(_WAIVED, _waivers(result, assessment)),
        ),
        [*filled(Bullets("The baseline", _baseline(result))), *audit.summary(result, assessment)],
        [Bullets("Notes", [*result.notes, *audit.notes(result), tally]), *audit.detail(result, assessment)],
        filled(Bullets(_NEXT, next_steps(result, assessment))),
        [
            *audit.background(result),
            explained_words(result, audit),
            CHOOSING_A_LIMIT,
            *filled(controls, *_provenance(result)),
        ],
        assessment.by_waiver,
        untested,
    )


def _leakages(result: Result, rulings: list[Ruling]) -> Table:
    measured = [ruling for ruling in rulings if ruling.worst.accuracy is not None]
    # Where the face is the whole picture, the two views are one measurement.
    rows: dict[tuple[object, ...], list[Ruling]] = {}
    for r in measured:
        rows.setdefault((r.subject, worst_case(r.findings), r.limit, r.rise, status_of(r)), []).append(r)
    measured = [alike[0] for alike in rows.values()]
    columns: dict[str, list[str | Status]] = {
        audit_kind(result.kind).subject: [subject_name(result, r.subject) for r in measured],
        "View": [", ".join(view_name(result, r.view) for r in alike) for alike in rows.values()],
        "Accuracy": [percent(r.worst.accuracy) for r in measured],
        "Guessing": [percent(r.worst.chance) for r in measured],
        "Leakage": [interval(worst_case(r.findings)) for r in measured],
        "Limit": ["" if r.limit is None else f"{r.limit:g}" for r in measured],
        "Change": [f"{round(r.rise.value, 2) + 0.0:+.2f}" if r.rise else "" for r in measured],
        "Verdict": [status_of(r, bool(result.exposures)) if r.verdict else "" for r in measured],
    }
    # What is the same in every row goes in the caption, so that the table fits a terminal.
    same = [name for name in ("View", "Guessing", "Limit") if len(set(columns[name])) == 1]
    if "View" in same:
        columns["View"][0] = _VIEWS.get(str(columns["View"][0]), columns["View"][0])
    said = "".join(f" {name}: {columns[name][0]}." for name in same if columns[name][0])
    kept = {name: cells for name, cells in columns.items() if any(map(str, cells)) and name not in same}
    return Table("", list(kept), [list(row) for row in zip(*kept.values(), strict=True)], _SCALE + said)


def _baseline(result: Result) -> list[str]:
    if not (references := result.gate.baseline):
        return []
    first = references[0]
    origin = [first.audited, f"audited on {first.time:%Y-%m-%d}" if first.time else None]
    origin += [first.sha256 and f"SHA-256 {first.sha256[:12]}…"]
    leakages = [
        f"{signed(old.leakage.value)} for {old.subject} ({view_name(result, old.view)})" for old in references
    ]
    said = [f"{', '.join(filter(None, origin)) or 'The earlier result'}: leakage {some(leakages, 8)}."]
    if first.rise:
        said.append("The two models were compared person by person.")
    if any(reference.attacks for reference in references):
        said.append(
            "It faced other attackers, so the two are compared only on those that both ran. To renew it, audit the "
            "baseline's release again and keep that result."
        )
    return said


def _waivers(result: Result, assessment: Assessment) -> list[str]:
    in_force = [ruling.waiver for ruling in assessment.rulings]
    return [
        f"{waiver.subject}{f' ({view_name(result, waiver.view)})' if waiver.view else ''}: "
        f"{'waived until' if waiver in in_force else 'not in force. Its last day:'} {waiver.until}. "
        f"Reason: {waiver.reason}"
        for waiver in result.gate.waivers
    ]


def _controls(result: Result, assessment: Assessment) -> Table:
    rows: list[list[str | Status]] = []
    for control in all_controls(result):
        about = ", ".join(filter(None, (control.subject, control.view and view_name(result, control.view))))
        status = Status(control.status.replace("-", " "), _TONES[control.status])
        if control.status == "held" and control in assessment.blockers:
            status = Status("too weak for this gate", "inconclusive")
        rows.append([f"{control.name} ({about})" if about else control.name, status, control.summary])
    return Table("Controls", ["Control", "Status", "Measured"], rows)


def _provenance(result: Result) -> list[Table | Bullets]:
    audited = result.audited
    rows = [[one.role, one.name, str(one.files), one.sha256 or "not a file"] for one in audited.inputs]
    settings = audited.protocol | audited.settings | {"seed": audited.seed}
    stated = {name: x for name, x in settings.items() if x not in (None, []) and not isinstance(x, dict)}
    stated |= {"access": view_name(result, str(stated["access"]))} if "access" in stated else {}
    run = [
        "; ".join(f"{name}: {x}" for name, x in stated.items()) + ".",
        f"Run at {audited.time:%Y-%m-%d %H:%M} UTC with {', '.join(map(' '.join, audited.versions.items()))}.",
        f"{VERDICT_WORDS['pass']} means that the attacks tried stayed within the gate. It is not a "
        "finding of legal compliance.",
    ]
    inputs = Table("What was audited", ["Role", "Name", "Files", "SHA-256"], rows)
    return [inputs, Bullets("How it was run", run)]
