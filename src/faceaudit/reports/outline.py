"""From results to a report's content. Each audit adds its own `Outline`."""

from collections import Counter
from collections.abc import Sequence

from faceaudit.errors import some
from faceaudit.reports.document import VERDICT_WORDS, Bullets, Section, Status, Table, filled, status_of
from faceaudit.reports.dossier import dossiers
from faceaudit.reports.glossary import CHOOSING_A_LIMIT, explained_words
from faceaudit.reports.wording import audited_name, interval, percent, signed
from faceaudit.results.findings import Control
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
    "face": "the face alone",
    "both": "the face alone, or the whole picture",
}
_SCALE = "Leakage runs from 0 (guessing) to 1 (full disclosure), with its 95% interval."


def outline(results: Sequence[Result]) -> list[Section]:
    """A section per result. Several results get one more, in front, that sets them side by side."""
    assessments = [assess(result) for result in results]
    names = _distinct([(result.kind, audited_name(result)) for result in results])
    untested = [_untested(result, results) for result in results]
    sections = [_section(*parts) for parts in zip(results, assessments, names, untested, strict=True)]
    if len(sections) == 1:
        return sections
    return [_overview(sections, assessments, names, list(dossiers(results, assessments))), *sections]


def _untested(result: Result, results: Sequence[Result]) -> list[str]:
    """What this audit left out, and the questions that no audit in the report put to the same model."""
    kind = audit_kind(result.kind)
    run = {other.kind for other in results if other.subject == result.subject}
    run |= {leak.kind for leak in result.repair.other_leaks} if result.repair else set()
    unasked = [audit_kind(name).asks for name in AUDIT_KINDS if kind.asks and name not in run]
    return [*filter(None, unasked), *kind.outline.untested(result)]


def _distinct(audits: list[tuple[str, str]]) -> list[str]:
    """Each audit's name, numbered where its kind and name occur twice."""
    return [
        f"{audit[1]} ({audits[: i + 1].count(audit)})" if audits.count(audit) > 1 else audit[1]
        for i, audit in enumerate(audits)
    ]


def _overview(
    sections: list[Section], assessments: list[Assessment], names: list[str], dossier: list[Table]
) -> Section:
    rows: list[list[str | Status]] = [
        [f"{ruling.subject}, {ruling.view}", name, interval(worst_case(ruling.findings)), status_of(ruling)]
        for name, assessment in zip(names, assessments, strict=True)
        for ruling in assessment.shown
    ]
    order = list(dict.fromkeys(row[0] for row in rows))
    rows.sort(key=lambda row: order.index(row[0]))
    verdict = worst_verdict([section.verdict for section in sections])
    worst = next(section for section in sections if section.verdict == verdict)
    tally = Counter(section.verdict or "not gated" for section in sections)
    name = f"{len(sections)} audits: {', '.join(f'{count} {word}' for word, count in tally.items())}"
    table = Table("Side by side", ["Finding", "Audited", "Leakage", "Verdict"], rows, _SCALE)
    waived = verdict == "pass" and any(section.waived for section in sections)
    untested = list(dict.fromkeys(phrase for section in sections for phrase in section.untested))
    sentence = f"{worst.name}. {worst.sentence}"
    return Section(name, verdict, sentence, filled(table, *dossier), waived=waived, untested=untested)


def _section(result: Result, assessment: Assessment, name: str, untested: list[str]) -> Section:
    kind = audit_kind(result.kind)
    audit = kind.outline
    shown = assessment.shown
    deciding = [r for r in shown if r.gated and r.counted == assessment.verdict] or shown
    leading = max(deciding, key=lambda r: r.worst.leakage.value if r.worst.leakage else -2, default=None)
    sentence = audit.sentence(result, leading)
    if assessment.verdict == "inconclusive" and assessment.blockers:
        sentence += " The audit has not shown that it could find a leak, so the true risk may be higher."
    if leading and leading.rise and leading.verdict in ("pass", "fail"):
        change = "more than in" if leading.rise.low > 0 else "no clear rise over"
        sentence += f" That is {change} the baseline."
    if scopes := [f"for {r.subject}, {scope}" for r in shown if (scope := out_of_scope(result, r.subject))]:
        sentence += f" This covers the labelled people only: {'; '.join(scopes)}."
    telling = [
        r for r in shown if r.gated and r.verdict and (r.verdict != "pass" or assessment.verdict == "pass")
    ]
    reasons = [f"{r.subject}, {r.view}: {r.reason}." for r in telling if not _blocked(r)]
    if result.gate.is_set and shown and not any(ruling.gated for ruling in shown):
        reasons.append("The methods were compared, but none is gated. Name the one to release with --method.")
    summary = [
        *filled(_leakages(kind.subject, shown)),
        *audit.summary(result, assessment),
        *filled(
            Bullets("Why", [*reasons, *_obstacles(assessment)]),
            Bullets("The baseline", _baseline(result)),
            Bullets("Accepted risks", _waivers(result, assessment)),
        ),
    ]
    statuses = Counter(control.status.replace("-", " ") for control in all_controls(result))
    counts = ", ".join(f"{count} {status}" for status, count in statuses.items())
    tally = f"Controls, which check that the audit could have found a leak: {counts or 'none'}."
    remedies, advice = _remedies(result, assessment), audit.advice(result, assessment)
    # The first step is about what decided the verdict, unless a broken audit needs mending before all else.
    leak_first = assessment.verdict == "fail" and all(c.status != "failed" for c in assessment.blockers)
    steps = list(dict.fromkeys([*advice, *remedies] if leak_first else [*remedies, *advice]))
    if not steps or (assessment.verdict == "pass" and result.gate.baseline):
        steps.append(_which_baseline(assessment))
    return Section(
        f"{kind.title} of {name}",
        assessment.verdict,
        sentence,
        summary,
        [*audit.detail(result, assessment), Bullets("Notes", [*result.notes, *audit.notes(result), tally])],
        filled(Bullets("What to do next", steps)),
        [
            *audit.background(result),
            explained_words(result, audit),
            CHOOSING_A_LIMIT,
            *filled(_controls(result), *_provenance(result)),
        ],
        assessment.by_waiver,
        untested,
    )


def _blocked(ruling: Ruling) -> bool:
    return ruling.verdict == "inconclusive" and bool(ruling.blockers)


def _leakages(subject: str, rulings: list[Ruling]) -> Table:
    measured = [ruling for ruling in rulings if ruling.worst.accuracy is not None]
    # Where the face is the whole picture, the two views are one measurement.
    rows: dict[tuple[object, ...], list[Ruling]] = {}
    for r in measured:
        rows.setdefault((r.subject, worst_case(r.findings), r.limit, r.rise, status_of(r)), []).append(r)
    measured = [alike[0] for alike in rows.values()]
    columns: dict[str, list[str | Status]] = {
        subject: [r.subject for r in measured],
        "View": [alike[0].view if len(alike) == 1 else "both" for alike in rows.values()],
        "Accuracy": [percent(r.worst.accuracy) for r in measured],
        "Chance": [percent(r.worst.chance) for r in measured],
        "Leakage": [interval(worst_case(r.findings)) for r in measured],
        "Limit": ["" if r.limit is None else f"{r.limit:g}" for r in measured],
        "Change": [f"{r.rise.value:+.2f}" if r.rise else "" for r in measured],
        "Verdict": [status_of(r) if r.verdict else "" for r in measured],
    }
    # What is the same in every row goes in the caption, so that the table fits a terminal.
    same = [name for name in ("View", "Chance", "Limit") if len(set(columns[name])) == 1]
    if "View" in same:
        columns["View"][0] = _VIEWS.get(str(columns["View"][0]), columns["View"][0])
    said = "".join(f" {name}: {columns[name][0]}." for name in same if columns[name][0])
    kept = {name: cells for name, cells in columns.items() if any(cells) and name not in same}
    return Table("", list(kept), [list(row) for row in zip(*kept.values(), strict=True)], _SCALE + said)


def _named(control: Control) -> str:
    about = ", ".join(filter(None, (control.subject, control.view)))
    return f"{control.name} ({about})" if about else control.name


def _obstacles(assessment: Assessment) -> list[str]:
    grouped: dict[str, list[str]] = {}
    for control in assessment.blockers:
        said = control.summary
        if control.status == "held" and control.floor is not None:
            said += f" That supports only limits of {signed(control.floor)} or more."
        elif control.status == "held":
            said += f" That supports only limits under {signed(control.ceiling or 0)}."
        grouped.setdefault(said, []).append(_named(control))
    return [f"Control {', '.join(names)}: {said}" for said, names in grouped.items()]


def _baseline(result: Result) -> list[str]:
    if not (references := result.gate.baseline):
        return []
    first = references[0]
    origin = [first.audited, f"audited on {first.time:%Y-%m-%d}" if first.time else None]
    origin += [first.sha256 and f"SHA-256 {first.sha256[:12]}…"]
    leakages = some((f"{signed(old.leakage.value)} for {old.subject} ({old.view})" for old in references), 8)
    said = [f"{', '.join(filter(None, origin)) or 'It'}: leakage {leakages}."]
    if first.rise:
        said.append("The two models were compared person by person.")
    if any(reference.attacks for reference in references):
        said.append(
            "It faced other attackers, so the two are compared only on those that both ran. To renew it, audit the "
            "baseline's release again and keep that result."
        )
    return said


def _which_baseline(assessment: Assessment) -> str:
    if any(ruling.rise and ruling.rise.value > 0 for ruling in assessment.gated):
        return "Keep the present baseline, which leaked less. Rises too small to prove add up if it moves each time."
    return "Keep this result, as the baseline for later releases, until one leaks less."


def _waivers(result: Result, assessment: Assessment) -> list[str]:
    in_force = [ruling.waiver for ruling in assessment.rulings]
    return [
        f"{waiver.subject}{f', {waiver.view}' if waiver.view else ''}: "
        f"{'waived until' if waiver in in_force else 'the waiver is not in force; its last day is'} {waiver.until}. "
        f"Reason: {waiver.reason}"
        for waiver in result.gate.waivers
    ]


def _remedies(result: Result, assessment: Assessment) -> list[str]:
    steps = [control.remedy for control in assessment.blockers if control.remedy]
    unsettled = [r for r in assessment.rulings if r.gated and r.counted == "inconclusive" and not r.blockers]
    highs = [worst.high for ruling in unsettled if (worst := worst_case(ruling.findings))]
    highs += [leakage.value for ruling in unsettled for _, leakage in ruling.groups]
    if highs:
        steps.append(
            f"Audit more people to narrow the interval. As it is, no limit under {max(highs) + 0.005:.2f} can pass."
        )
    if not result.gate.is_set and any(finding.leakage for finding in result.findings):
        steps.append(
            "Set --max-leakage for a verdict, or compare with the last release: `faceaudit report --baseline`."
        )
    return steps


def _controls(result: Result) -> Table:
    rows: list[list[str | Status]] = [
        [_named(control), Status(control.status.replace("-", " "), _TONES[control.status]), control.summary]
        for control in all_controls(result)
    ]
    return Table("Controls", ["Control", "Status", "Measured"], rows)


def _provenance(result: Result) -> list[Table | Bullets]:
    audited = result.audited
    rows = [[one.role, one.name, str(one.files), one.sha256 or "not a file"] for one in audited.inputs]
    settings = audited.protocol | audited.settings | {"seed": audited.seed}
    stated = {name: x for name, x in settings.items() if x not in (None, []) and not isinstance(x, dict)}
    run = [
        "; ".join(f"{name}: {x}" for name, x in stated.items()) + ".",
        f"Run at {audited.time:%Y-%m-%d %H:%M} UTC with {', '.join(map(' '.join, audited.versions.items()))}.",
        f"{VERDICT_WORDS['pass']} means that the attacks tried stayed within the gate. It is not a "
        "finding of legal compliance.",
    ]
    inputs = Table("What was audited", ["Role", "Name", "Files", "SHA-256"], rows)
    return [inputs, Bullets("How it was run", run)]
