"""What a report says about an audit of redacted pictures."""

from faceaudit.audits.reidentification.detail import BODY, RELEASED, Identification, parts_of
from faceaudit.audits.reidentification.report import scope
from faceaudit.audits.reidentification.report.evidence import evidence
from faceaudit.errors import some
from faceaudit.reports.document import Block, Bullets, Outline, Status, Table, filled
from faceaudit.reports.wording import in_ten, one_in, percent, signed
from faceaudit.results.result import Result
from faceaudit.results.verdict import Assessment, Ruling, meets_limits, worst_case

_LOWER_BOUND = (
    " That is only a lower bound: the attacker had no working face recogniser, which anyone can download."
)
_USING = {"face": "from the face alone", "scene": "from the whole picture", BODY: "by clothes and build"}


def sentence(result: Result, leading: Ruling | None) -> str:
    exposed = f"{result.exposures[0].summary} " if result.exposures else ""
    if (proof := scope.proof_in(result)) and not (leading and leading.gated):
        return f"{exposed}{proof.summary} With so few people, that was proved by inspection, and no rate is given."
    if leading is None:
        return f"{exposed}No gallery was given, so nobody tried to name the faces."
    finding = leading.worst
    attribute, method = parts_of(finding.subject)
    pictures = "released pictures" if method == RELEASED else f"pictures after {method}"
    if finding.accuracy is None:
        return f"{exposed}Too few people are labelled to tell whether {pictures} show their {attribute}."
    share, using = in_ten(finding.accuracy), _USING[finding.view]
    if attribute:
        return (
            f"{exposed}Someone with {pictures} reads the {attribute} of {share} people, {using}; guessing gives "
            f"{one_in(finding.chance)}."
        )
    if finding.view == BODY:
        return (
            f"{exposed}Someone with another picture of each person finds them again in {share} {pictures}, {using}; "
            f"guessing gives {one_in(finding.chance)}."
        )
    holding = "photos of the candidates"
    if (release := result.release) and release.seen_once is not None:
        holding = "each person's other originals" if release.seen_again else "the very originals"
        if release.seen_again and release.seen_once:
            holding += " (for those seen once, the very original)"
    return (
        f"{exposed}Someone with {holding} names the person in {share} {pictures}, {using}; "
        f"guessing gives {one_in(finding.chance)}.{'' if _held(result, 'recognizer') else _LOWER_BOUND}"
    )


def _held(result: Result, name: str, subject: str | None = None) -> bool:
    return any(
        (c.name, c.subject, c.view, c.status) == (name, subject, None, "held") for c in result.controls
    )


def summary(result: Result, assessment: Assessment) -> list[Block]:
    exposures = Bullets("Exposures, each of which fails the gate", [e.summary for e in result.exposures])
    return filled(*([evidence(result, result.release, assessment)] if result.release else []), exposures)


def detail(result: Result, assessment: Assessment) -> list[Block]:
    gated = assessment.gated
    attackers = [
        [
            f.view,
            f.attack,
            percent(f.accuracy),
            percent(found.rank5),
            signed(found.margin),
            percent(found.unredacted),
        ]
        for ruling in gated
        for f in ruling.own
        if (found := Identification.of(f)) and len({parts_of(r.subject)[1] for r in gated}) == 1
    ]
    header = ["View", "Attacker", "Rank-1", "Rank-5", "Margin", "Unredacted"]
    each = Table("Each attacker", header, attackers, folded=True)
    return filled(each, _adversaries(result, assessment), _candidates(assessment), _utility(result))


def _utility(result: Result) -> Table:
    uses = result.utility
    columns = {
        "Method": [use.subject for use in uses],
        "Usefulness": [signed(use.usefulness) for use in uses],
        "Face found": [percent(use.still_detected) for use in uses],
        "Landmarks off": [percent(use.landmark_shift) for use in uses],
        "Fréchet": ["–" if use.frechet is None else signed(use.frechet) for use in uses],
        "Kernel": ["–" if use.kernel is None else signed(use.kernel) for use in uses],
        "SSIM": [signed(use.ssim) for use in uses],
    }
    measured = {name: cells for name, cells in columns.items() if set(cells) != {"–"}}
    caption = (
        "Usefulness sums up the others. An unchanged picture has 1, as it has for SSIM, the pixels' likeness."
    )
    if "Fréchet" in measured:
        caption += " The two distances say how unlike real photos the pictures look; 0 is not at all."
    if "Face found" not in measured:
        caption += " With --detector, this also shows the faces still found."
    rows = [list(row) for row in zip(*measured.values(), strict=True)]
    return Table("What is left of the pictures' use", list(measured), rows, caption)


def _by_subject(assessment: Assessment) -> dict[str, list[Ruling]]:
    """By method, with its attributes."""
    grouped: dict[str, list[Ruling]] = {}
    for ruling in assessment.rulings:
        grouped.setdefault(parts_of(ruling.subject)[1], []).append(ruling)
    return grouped


def _adversaries(result: Result, assessment: Assessment) -> Table:
    rows: list[list[str | Status]] = []
    for subject, rulings in _by_subject(assessment).items():
        cells: list[str | Status] = [subject]
        for level in scope.ADVERSARIES:
            tried = [
                (f, result.gate.limit_for(subject, f.view))
                for r in rulings
                for f in r.own
                if (found := Identification.of(f)) and found.adversary == level
            ]
            best = max((finding.accuracy or 0 for finding, _ in tried), default=None)
            if best is None:
                cells.append("not tried")
            elif any(f.leakage and f.leakage.low > (limit or 0) for f, limit in tried):
                cells.append(Status(f"succeeds, {best:.0%}", "fail"))
            elif all(f.leakage and (limit is None or f.leakage.high <= limit) for f, limit in tried):
                cells.append(Status(f"resisted, {best:.0%}", "pass"))
            else:
                cells.append(Status(f"unclear, {best:.0%}", "inconclusive"))
        rows.append(cells)
    ways = "; ".join(f"{level}: {way}" for level, way in scope.ADVERSARIES.items())
    caption = f"{ways.capitalize()}. To succeed is to be clearly over the limit or, with none, over guessing."
    header = ["Method", *map(str.capitalize, scope.ADVERSARIES)]
    return Table("Which adversary is resisted", header, rows, caption)


def _candidates(assessment: Assessment) -> Table:
    curves = {}
    for subject, rulings in _by_subject(assessment).items():
        worst = max((r.worst for r in rulings), key=lambda f: (bool(Identification.of(f)), f.accuracy or 0))
        if (found := Identification.of(worst)) and found.by_candidates:
            curves[subject] = {point.x: point.accuracy for point in found.by_candidates}
    sizes = sorted({size for curve in curves.values() for size in curve})
    sizes = sizes[:: -(len(sizes) // 8 + 1)][::-1]
    rows = [[name, *(percent(curve.get(size)) for size in sizes)] for name, curve in curves.items()]
    return Table("Share named, by the number of candidates", ["Method", *map(str, sizes)], rows)


def notes(result: Result) -> list[str]:
    gated = {finding.subject for finding in result.findings if finding.gated}
    unfinished = [c for c in result.controls if c.name == "strongest-attackers" and c.status != "held"]
    if not unfinished:
        return []
    remedies = "".join(dict.fromkeys(f" {c.remedy}" for c in unfinished if c.subject in gated))
    return [
        f"Not every attacker ran on {some(c.subject for c in unfinished)}, so more people may be nameable.{remedies}"
    ]


def advice(result: Result, assessment: Assessment) -> list[str]:
    steps = [exposure.remedy for exposure in result.exposures]
    by_subject = _by_subject(assessment)
    highs = {
        subject: worst
        for subject, rulings in by_subject.items()
        if (worst := worst_case([finding for ruling in rulings for finding in ruling.findings]))
    }
    if scope.proof_in(result) and not assessment.gated:
        return [*steps, "Look through the pictures for missed faces, and for what else could name somebody."]
    if not highs:
        return [*steps, "Add --gallery DIR or --originals DIR, to test whether the people can be named."]
    useful = {use.subject: use.usefulness for use in result.utility}
    meeting = [subject for subject, rulings in by_subject.items() if meets_limits(result.gate, rulings)]
    least = min(highs, key=lambda subject: highs[subject].high)
    proven = [subject for subject in meeting if _held(result, "strongest-attackers", subject)]
    if not (_held(result, "recognizer") or scope.proof_in(result)):
        steps += [control.remedy for control in result.controls if control.name == "recognizer"]
        if not meeting and len(highs) > 1 and result.gate.is_set:
            steps.append("No method tested meets the limit.")
    elif proven and RELEASED not in highs:
        best = max(proven, key=lambda subject: useful.get(subject, 0))
        passed = all(ruling.verdict == "pass" for ruling in by_subject[best])
        steps.append(
            f"Use {best}: of the methods that faced every attacker, it is the most useful that meets the limit."
            + ("" if passed else f" Gate it with --method {best}.")
        )
    elif meeting and RELEASED not in highs:
        steps.append("No method within the limit has faced every attacker, so none can be recommended.")
    elif len(highs) > 1:
        limited = result.gate.max_leakage is not None or result.gate.limits
        none = "No method tested meets the limit. " if limited else ""
        most = signed(highs[least].high)
        steps.append(f"{none}Against the attackers that ran, {least} leaks least: at most {most}.")
    return steps if meeting else [*steps, *_stronger(result, assessment, len(highs))]


def _stronger(result: Result, assessment: Assessment, subjects: int) -> list[str]:
    """Only what this redaction has not done yet."""
    leaks = {
        (parts_of(ruling.subject)[0], ruling.view)
        for ruling in assessment.gated or assessment.rulings
        if (worst := worst_case(ruling.own))
        and (worst.low > 0 if ruling.limit is None else worst.value > ruling.limit)
    }
    leaking = {view for attribute, view in leaks if not attribute}
    made = result.audited.settings.get("made by")
    made = made if isinstance(made, dict) else {"region": result.audited.protocol.get("region")}
    solid = made.get("method") == "black-box" or any(f.subject == "black-box" for f in result.findings)
    steps = []
    if "face" in leaking and subjects == 1 and not solid:
        steps.append("The face itself names people: use --method black-box.")
    if "scene" in leaking:
        head = made.get("region") == "head"
        wider = "a larger --margin, or withdraw the pictures" if head else "--region head"
        steps.append(f"Hair, clothes and background name people: try {wider}.")
    if BODY in leaking:
        covered = "person" in str(result.audited.settings.get("cover"))
        how = "--method black-box too" if covered else "--cover people,text"
        steps.append(f"Clothes and build name people: use {how}, which hides whole bodies.")
    if told := sorted({attribute for attribute, _ in leaks if attribute}):
        how = (
            "--method black-box"
            if not solid and any(a and view == "face" for a, view in leaks)
            else "--cover people,text"
        )
        steps.append(
            f"The pictures still show people's {some(told)}: use {how}, or accept that with a waiver."
        )
    if leaking:
        steps.append("--per-photo FILE lists the pictures that were named, to withdraw them.")
    return steps


OUTLINE = Outline(
    sentence, summary, detail, advice, notes, scope.scope, "faceaudit.audits.reidentification.report.charts:draw",
    views=scope.VIEWS, attacks=scope.ATTACKS, untested=scope.untested,
)  # fmt: skip
