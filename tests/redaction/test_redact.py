import re
import shutil
import stat

import numpy as np
import pytest
from PIL import ExifTags, Image

from faceaudit.data.pictures import read_picture
from faceaudit.errors import InputError
from faceaudit.inspection.metadata.examine import examine_picture
from faceaudit.inspection.metadata.names import KnownNames
from faceaudit.redaction.destination import Destination
from faceaudit.redaction.regions_to_cover import RegionFinder
from faceaudit.redaction.resume import Journal
from faceaudit.workflows.redact import redact
from tests.people import nosed, portrait, write, write_people

SCENE = nosed(np.tile(portrait(0, 0), (2, 3, 1)), (28, 28))  # its face is at 12,12,44,44


@pytest.fixture
def run(tmp_path, detector):
    write(tmp_path / "in/trip/a.png", SCENE)
    return lambda **options: redact(
        tmp_path / "in", **{"out": tmp_path / "out", "detector": detector} | options
    )


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


def test_the_face_and_its_margin_go_and_nothing_else(run, tmp_path):
    before, done = contents(tmp_path / "in"), run()
    expected = SCENE.copy()
    expected[4:52, 4:52] = 0
    assert np.array_equal(read_picture(tmp_path / "out/trip/a.png"), expected)
    assert (
        done.exit_code == 0
        and contents(tmp_path / "in") == before
        and list(contents(tmp_path / "out")) == ["trip/a.png"]
    )
    assert {stat.S_IMODE(path.stat().st_mode) for path in done.boxes.parent.glob("*.[cj]s*")} == {0o600}


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif"])
def test_the_orientation_is_applied_and_no_metadata_survives(run, tmp_path, suffix):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.Artist] = 6, "Photographer"
    write(tmp_path / f"in/b{suffix}", np.rot90(SCENE), exif=exif.tobytes(), xmp=b"<x>Photographer</x>")
    (tmp_path / "boxes.csv").write_text(f"file,x1,y1,x2,y2\nb{suffix},12,12,44,44\n")
    run(faces=tmp_path / "boxes.csv")
    output = tmp_path / f"out/b{suffix}"
    pixels = read_picture(output)
    assert pixels.shape == SCENE.shape and pixels[12:44, 12:44].max() < 8
    assert (
        b"Photographer" not in output.read_bytes()
        and not examine_picture(output, pixels, KnownNames()).exposures
    )


def test_pictures_are_held_back_until_the_table_vouches_for_them(run, tmp_path):
    for name in ("missed", "empty"):
        write(tmp_path / f"in/{name}.png", portrait(1, 0))
    (tmp_path / "in/broken.jpg").write_text("not a picture")
    done = run()
    first = contents(tmp_path / "out")
    assert done.exit_code == 3 and list(first) == ["trip/a.png"]
    assert [picture.source.stem for picture in done.held_back] == ["broken", "empty", "missed"]
    assert len(run(faces=done.boxes).held_back) == 3 and contents(tmp_path / "out") == first

    table = done.boxes.read_text().replace("empty.png,,", "empty.png,none,") + "missed.png,10,12,38,42\n"
    done.boxes.write_text(table)
    with pytest.raises(InputError, match="has been corrected"):
        run(faces=shutil.copy(done.boxes, tmp_path / "other.csv"))
    assert [picture.source.stem for picture in run().held_back] == ["broken"]
    assert not read_picture(tmp_path / "out/missed.png")[12:42, 10:38].any()
    assert [path.read_text() for path in done.boxes.parent.glob("boxes-edited-*")] == [table]


def test_a_slip_in_the_table_stops_the_run(run, tmp_path):
    (tmp_path / "boxes.csv").write_text("file,x1,y1,x2,y2\ntrip/a.png,12,12,44,44\ntrip/aa.png,50,12,80,44\n")
    with pytest.raises(InputError, match=r"trip/aa\.png"):
        run(faces=tmp_path / "boxes.csv")


@pytest.mark.parametrize("fate", ["damaged", "faceless", "replaced"])
def test_the_last_copy_leaves_the_release_and_is_kept(run, tmp_path, fate):
    run()
    earlier, original = contents(tmp_path / "out"), tmp_path / "in/trip/a.png"
    if fate == "damaged":
        original.write_bytes(original.read_bytes()[:200])
    else:
        write(original, SCENE[::-1] if fate == "replaced" else portrait(0, 0))
    done = run()
    assert contents(tmp_path / "out-review/withdrawn") == earlier and "last copy" in done.notes[0]
    assert (done.exit_code, len(contents(tmp_path / "out"))) == ((0, 1) if fate == "replaced" else (3, 0))


def test_what_can_be_made_again_is_not_withdrawn(run, tmp_path):
    run(), run(method="blur")
    assert not (tmp_path / "out-review/withdrawn").exists()


@pytest.mark.parametrize("change", ["nothing", "the output", "an option"])
def test_a_corrected_picture_is_written_again_only_if_something_changed(run, tmp_path, change):
    table, output = run().boxes, tmp_path / "out/trip/a.png"
    first = output.read_bytes()
    table.write_text(table.read_text() + "trip/a.png,80,60,100,80\n")
    run()
    written = output.stat().st_mtime_ns
    if change == "the output":
        output.write_bytes(first)
    assert len(run(**{"margin": 0.5} if change == "an option" else {}).pictures[0].regions) == 2
    assert (output.stat().st_mtime_ns == written) == (change == "nothing")
    assert not read_picture(output)[70, 90].any()


@pytest.mark.parametrize("rename", [True, False])
def test_no_folder_keeps_a_name_in_the_release(run, tmp_path, rename):
    run()
    left = {
        "trip/.DS_Store": b"\0\0\0\1Bud1",
        "trip/deep/desktop.ini": b"x",
        "trip/README": b"x",
        "._trip": b"x",
    }
    for name, content in (left | {"docs/LICENSE": b"x", "README.md": b"x"}).items():
        (tmp_path / "out" / name).parent.mkdir(exist_ok=True)
        (tmp_path / "out" / name).write_bytes(content)
    (tmp_path / "out/empty/too").mkdir(parents=True)
    if not rename:
        (tmp_path / "in/trip/a.png").rename(tmp_path / "in/a.png")
    (picture,) = run(rename=rename).pictures
    stay = {picture.output.name, "README.md"} | (set() if rename else {"docs"})
    assert {path.name for path in (tmp_path / "out").iterdir()} == stay
    assert contents(tmp_path / "out-review/withdrawn").items() >= left.items()


@pytest.mark.parametrize("out", ["in", "in/out", ".", "link", "theirs"])
def test_no_original_can_be_replaced(run, tmp_path, out):
    write(tmp_path / "theirs/trip/a.png", portrait(5, 5))
    (tmp_path / "link").symlink_to(tmp_path / "in")
    before = contents(tmp_path / "in"), contents(tmp_path / "theirs")
    with pytest.raises(InputError, match=r"one within the other|did not write"):
        run(out=tmp_path / out)
    assert (contents(tmp_path / "in"), contents(tmp_path / "theirs")) == before


@pytest.mark.parametrize(
    "shared", [{"out": "out", "review": "mine"}, {"out": "mine", "review": "out-review"}]
)
def test_two_runs_cannot_share_an_output(run, tmp_path, shared):
    first = Destination(tmp_path / "in", tmp_path / "out", None)
    with first.locked([], False), pytest.raises(InputError, match="Another run"):
        run(**{option: tmp_path / name for option, name in shared.items()})


def test_an_interrupted_run_can_be_repeated(run, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("faceaudit.redaction.resume.Journal.record", interrupt)
        run()
    (tmp_path / "out/trip/.0123456789ab.png").write_text("half written")
    assert run().exit_code == 0 and list(contents(tmp_path / "out")) == ["trip/a.png"]


@pytest.mark.parametrize(
    ("change", "redone"), [("nothing", 5), ("a source", 25), ("an output", 25), ("the method", 45)]
)
def test_a_rerun_keeps_only_the_finished_batches_that_nothing_has_changed(
    tmp_path, detector, monkeypatch, change, redone
):
    source = write_people(tmp_path / "in", 9, range(5), lambda pixels: nosed(pixels, (28, 28)))
    options, record, find, read = (
        {"detector": detector, "method": "blur"},
        Journal.record,
        RegionFinder.find,
        [],
    )
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Journal, "record", lambda *given: record(*given) if len(given[2]) == 20 else 1 / 0)
        redact(source, out=tmp_path / "out", **options)
    if change == "a source":
        write(source / "person-00/0.png", nosed(portrait(7, 7), (20, 20)))
    elif change == "an output":
        (tmp_path / "out/person-00/0.png").unlink()
    elif change == "the method":
        options["method"] = "black-box"
    whole = redact(source, out=tmp_path / "whole", **options)
    monkeypatch.setattr(RegionFinder, "find", lambda *given: read.append(1) or find(*given))
    resumed = redact(source, out=tmp_path / "out", **options)
    assert len(read) == redone
    assert contents(tmp_path / "out") == contents(tmp_path / "whole")
    assert resumed.boxes.read_text() == whole.boxes.read_text()


def test_converted_pictures_get_names_of_their_own(tmp_path):
    given = [tmp_path / "in" / name for name in ("a.HEIC", "a.jpg", "b.heic", "c.jpg_large")]
    names = Destination(tmp_path / "in", tmp_path / "out", None).names(given)
    assert [path.name for path in names.values()] == ["a.HEIC.jpg", "a.jpg", "b.jpg", "c.jpg_large.jpg"]


def test_k_same_gives_k_people_one_face_and_never_lowers_k(tmp_path, detector):
    source = write_people(tmp_path / "in", 4, range(2), lambda pixels: nosed(pixels, (28, 28)))
    done = redact(source, out=tmp_path / "out", method="k-same:4", detector=detector)
    sharing = {}
    for picture in done.pictures:
        sharing.setdefault(read_picture(picture.output)[12:44, 12:44].tobytes(), []).append(
            picture.source.parent.name
        )
    assert [len(set(people)) for people in sharing.values()] == [4, 4]
    with pytest.raises(InputError, match="needs 5 different people"):
        redact(source / "person-00", out=tmp_path / "other", method="k-same", detector=detector)


def test_output_whose_original_is_gone_is_withdrawn_and_never_lost(run, tmp_path, detector):
    run()
    kept = contents(tmp_path / "out")
    write(tmp_path / "other/trip/a.png", nosed(portrait(3, 3), (28, 28)))
    with pytest.raises(InputError, match="another folder"):
        redact(tmp_path / "other", out=tmp_path / "out", detector=detector)
    (tmp_path / "in/trip/a.png").rename(tmp_path / "in/b.png")
    assert "no original now" in run().notes[0]
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["b.png"]
    assert contents(tmp_path / "out-review/withdrawn") == kept


@pytest.mark.parametrize(
    "name",
    [
        "out/clip.mp4",
        "out/.originals/a.png",
        "out/Thumbs.db",
        "out-review/last-run.json",
        "out-review/written.txt",
    ],
)
def test_a_strangers_file_is_neither_published_nor_replaced(run, tmp_path, name):
    (tmp_path / name).parent.mkdir(parents=True)
    (tmp_path / name).write_bytes(b"theirs")
    with pytest.raises(InputError, match="did not write"):
        run()
    assert (tmp_path / name).read_bytes() == b"theirs"


def test_a_readme_may_stay_in_the_output(run, tmp_path):
    run()
    (tmp_path / "out/README.md").write_text("Faces are covered.")
    assert run().exit_code == 0 and list(contents(tmp_path / "out")).count("README.md") == 1


@pytest.mark.parametrize(
    "export", [SCENE.repeat(2, 0).repeat(2, 1), SCENE[:, ::-1]], ids=["larger", "mirrored"]
)
def test_old_boxes_are_not_applied_to_a_new_export(run, tmp_path, export):
    boxes = run().boxes
    write(tmp_path / "in/trip/a.png", export)
    for _ in range(2):
        assert "changed since" in run(faces=boxes).held_back[0].problem and not contents(tmp_path / "out")
    boxes.write_text(re.sub(r"sha256:\w+", "", boxes.read_text()))
    assert run(faces=boxes).exit_code == 0


def test_a_table_with_no_fingerprints_is_checked_by_size(run, tmp_path):
    boxes = run().boxes
    boxes.write_text("file,x1,y1,x2,y2\ntrip/a.png,12,12,44,44\n")
    write(tmp_path / "in/trip/a.png", SCENE.repeat(2, 0).repeat(2, 1))
    with pytest.raises(InputError, match="changed its size"):
        run(faces=boxes)
