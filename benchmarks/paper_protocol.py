"""The experiments of Struppek et al. (arXiv 2303.09289, section 4), with the paper's own attack.

    python benchmarks/paper_protocol.py DATA --work DIR                  trains every model; needs a GPU
    python benchmarks/paper_protocol.py DATA --standard M... --robust M... [--size 128]

DATA holds ids/ (a folder per person), labels.csv and attack-sets/<attribute>/. For the filter's ablation it
also holds unfiltered candidates/<attribute>/ and models/filters/<attribute>.safetensors.

Each figure is the mean over models and three disjoint subsets of tuples, on equally many identities per
value. Its 95% interval counts those identities.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

import faceaudit
from faceaudit.attack_sets.class_labels import read_labels
from faceaudit.attack_sets.read import read_attack_sets
from faceaudit.attack_sets.vocabulary import PHRASES
from faceaudit.audits.attributes.scoring.advantage import relative_advantage
from faceaudit.data.people import read_people
from faceaudit.engine.inference import Engine
from faceaudit.engine.runtime import Runtime
from faceaudit.errors import InputError
from faceaudit.models.loading import load_model
from faceaudit.models.options import ModelOptions
from faceaudit.results.intervals import mean_rate_bounds

# torchvision's ImageNet weights, and ResNeSt's authors'.
ARCHITECTURES = [f"timm/{name}.tv_in1k" for name in ("resnet18", "resnet101", "resnet152", "densenet169")]
ARCHITECTURES.append("timm/resnest101e.in1k")
SUBSETS = 3


def balanced(truth, people, most):
    """Equally many classes per value, those with the most photos first: shape (values, classes)."""
    order = np.argsort([-len(photos) for photos in people.values()], kind="stable")
    groups = [order[truth[order] == value] for value in range(truth.max() + 1)]
    return np.stack([group[: min(most, *map(len, groups))] for group in groups])


def trained(options, attribute, chosen, people, arch, robust):
    """Models of the chosen classes alone, by the paper's recipe. Finished ones are kept for the next run."""
    folder = options.work / attribute / "ids"
    photos = list(people.values())
    for position, index in enumerate(chosen.ravel()):
        (folder / f"{position:05}").mkdir(parents=True, exist_ok=True)
        for number, photo in enumerate(photos[index]):
            (folder / f"{position:05}" / f"{number}{photo.suffix}").write_bytes(photo.read_bytes())
    for seed in range(options.models):
        path = folder.parent / f"{Path(arch).name}-{'robust' if robust else 'standard'}-{seed}.safetensors"
        if not path.exists():
            given = {
                "arch": arch,
                "robust": robust,
                "epochs": options.epochs,
                "size": options.size,
                "seed": seed,
            }
            faceaudit.train(folder, path, preset="paper", **given)
        yield path


def right(models, attack_set, chosen, size, stretches):
    """For each list of stretches of tuples, how often each chosen class is inferred rightly: (values, classes)."""
    shares = []
    for model in models:
        logits = Engine(load_model(model, ModelOptions(size=size)), Runtime()).run(attack_set.pictures)
        leads = relative_advantage(logits.reshape(len(chosen), len(attack_set.tuples), -1))
        truth = np.arange(len(chosen))[:, None]
        shares.append(
            [
                np.mean([leads[:, s].sum(axis=1).argmax(axis=0)[chosen] == truth for s in some], axis=0)
                for some in stretches
            ]
        )
    return np.mean(shares, axis=0)


def shown(shares):
    mean, low, high = 100 * mean_rate_bounds(shares.sum(axis=1), np.full(len(shares), shares.shape[1]))
    return f"{mean:.1f} ({low:.0f} to {high:.0f})"


def filter_ablation(options, attribute, models, chosen):
    candidates = options.data / "candidates" / attribute
    judge = options.data / "models" / "filters" / f"{attribute}.safetensors"
    for threshold in (None, 0.0, 0.6) if candidates.is_dir() and judge.is_file() else ():
        with tempfile.TemporaryDirectory() as temporary:
            kept = candidates if threshold is None else Path(temporary) / attribute
            if threshold is not None:
                given = {
                    "filter_model": judge,
                    "filter_values": list(PHRASES[attribute]),
                    "size": options.size,
                }
                faceaudit.filter_candidates(candidates, out=kept, threshold=threshold, **given)
            (found,) = read_attack_sets(kept)
            (shares,) = right(models, found, chosen, options.size, [[slice(100)]])
        name = "off" if threshold is None else f"at τ = {threshold}"
        print(f"    filter {name}, {min(100, len(found.tuples))} tuples: {shown(shares)}")


def study(options, found, truth, people):
    chosen = balanced(truth, people, 250 if found.attribute == "gender" else 100)
    each = min(100, len(found.tuples) // SUBSETS)
    sizes = [size for size in (1, 5, 10, 25, 50) if size < each] + [each]
    stretches = [[slice(i * each, i * each + size) for i in range(SUBSETS)] for size in sizes]
    print(f"{found.attribute}: {chosen.shape[1]} identities per value, {SUBSETS} subsets of {each} tuples")
    for arch in (options.arch or ARCHITECTURES) if options.work else ["ready models"]:
        outcome = {}
        for kind in ("standard", "robust"):
            models, classes = getattr(options, kind), chosen
            if options.work:
                models = list(trained(options, found.attribute, chosen, people, arch, kind == "robust"))
                classes = np.arange(chosen.size).reshape(chosen.shape)
            if models:
                *fewer, outcome[kind] = right(models, found, classes, options.size, stretches)
                print(f"  {arch}, {kind} ({len(models)}): {shown(outcome[kind])}")
                print(
                    "    by tuples:",
                    ", ".join(f"{n}: {100 * x.mean():.1f}" for n, x in zip(sizes, fewer, strict=False)),
                )
                filter_ablation(options, found.attribute, models, classes)
        if len(outcome) == 2:
            gap = 100 * (outcome["robust"] - outcome["standard"])
            print(
                f"  robust less standard: {gap.mean():+.1f} ± {1.96 * gap.std(ddof=1) / np.sqrt(gap.size):.1f}"
            )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, help="train models into this folder")
    parser.add_argument("--standard", nargs="+", default=[], help="ready models of all the classes in ids/")
    parser.add_argument("--robust", nargs="+", default=[])
    parser.add_argument("--arch", nargs="+", help="in place of the paper's five")
    parser.add_argument("--models", type=int, default=3)
    parser.add_argument("--epochs", type=int)
    parser.add_argument("--size", type=int)
    options = parser.parse_args()
    if bool(options.work) == bool(options.standard or options.robust):
        parser.error("give either --work, or ready models with --standard and --robust")
    try:
        people = read_people(options.data / "ids")
        sets = read_attack_sets(options.data / "attack-sets")
        labels = read_labels(options.data / "labels.csv", {found.attribute: found.values for found in sets})
        for found, truth in zip(sets, labels.truths(len(people), list(people)).values(), strict=True):
            study(options, found, truth, people)
    except InputError as error:
        parser.exit(2, f"{error}\n")


if __name__ == "__main__":
    main()
