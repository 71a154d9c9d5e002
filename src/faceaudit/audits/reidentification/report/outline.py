"""What a report says about an audit of redacted pictures."""

from faceaudit.audits.reidentification.detail import BODY, RELEASED, Identification, parts_of
from faceaudit.audits.reidentification.report import scope
from faceaudit.audits.reidentification.report.advice import advice
from faceaudit.audits.reidentification.report.evidence import evidence
from faceaudit.errors import some
from faceaudit.reports.document import Block, Outline, Status, Table, filled
from faceaudit.reports.wording import in_ten, one_in, percent, signed
from faceaudit.results.result import Result
from faceaudit.results.verdict import Assessment, Ruling

_LOWER_BOUND = (
    " That is only a lower bound: the attacker had no working face recogniser, which anyone can download."
)
_USING = {"face": "from the face alone", "scene": "from the whole picture", BODY: "by clothes and build"}


def sentence(result: Result, leading: Ruling | None) -> str:
    if (proof := scope.proof_in(result)) and not (leading and leading.gated):
        return f"{proof.summary} With so few people, that was proved by inspection, and no rate is given."
    if leading is None:
        unattacked = (control.summary for control in result.controls if control.name == "gallery")
        return next(unattacked, "No gallery was given, so nobody tried to name the faces.")
    finding = leading.worst
    attribute, method = parts_of(finding.subject)
    pictures = "released pictures" if method == RELEASED else f"pictures after {method}"
    if finding.accuracy is None:
        return f"Too few people are labelled to tell whether {pictures} show their {attribute}."
    share, using = in_ten(finding.accuracy, "people" if attribute else pictures), _USING[finding.view]
    if attribute:
        return (
            f"Someone with {pictures} reads the {attribute} of {share}, {using}; guessing gives "
            f"{one_in(finding.chance)}."
        )
    if finding.view == BODY:
        return (
            f"Someone with another picture of each person finds them again in {share}, {using}; "
            f"guessing gives {one_in(finding.chance)}."
        )
    holding = "photos of the candidates"
    if (release := result.release) and release.seen_once is not None:
        holding = "each person's other originals" if release.seen_again else "the very originals"
        if release.seen_again and release.seen_once:
            holding += " (for those seen once, the very original)"
    return (
        f"Someone with {holding} names the person in {share}, {using}; "
        f"guessing gives {one_in(finding.chance)}.{'' if scope.held(result, 'recognizer') else _LOWER_BOUND}"
    )


def summary(result: Result, assessment: Assessment) -> list[Block]:
    return [evidence(result, result.release, assessment)] if result.release else []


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
    header = ["View", "Attacker", "Named first", "In the first 5", "Margin", "Unredacted"]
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


def _adversaries(result: Result, assessment: Assessment) -> Table:
    rows: list[list[str | Status]] = []
    for subject, rulings in scope.by_method(assessment).items():
        cells: list[str | Status] = [subject]
        doubted = result.exposures or any(ruling.blockers for ruling in rulings)
        is_sound = scope.held(result, "strongest-attackers", subject) and not doubted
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
            elif is_sound and all(
                f.leakage and (limit is None or f.leakage.high <= limit) for f, limit in tried
            ):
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
    for subject, rulings in scope.by_method(assessment).items():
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
    subjects = some(dict.fromkeys(control.subject for control in unfinished))
    return [f"Not every attacker ran on {subjects}, so more people may be nameable.{remedies}"]


OUTLINE = Outline(
    sentence, summary, detail, advice, notes, scope.scope, "faceaudit.audits.reidentification.report.charts:draw",
    views=scope.VIEWS, attacks=scope.ATTACKS, untested=scope.untested,
)  # fmt: skip
