import pytest

from faceaudit.targets.recorded import RecordedOutputs


@pytest.mark.parametrize(
    ("header", "row", "outputs"),
    [
        ("label,logit_1,logit_0,note", "7,2,1,checked", [1, 2]),
        ("top1,0,1,2", "2,4,5,6", [4, 5, 6]),
        ("person2,person1", "2,1", [1, 2]),
        ("person1,person2,stranger", "1,2,3", [1, 2, 3]),
        ("17,203,5", "1,2,3", [1, 2, 3]),
    ],
)
def test_which_columns_are_classes(tmp_path, header, row, outputs):
    (tmp_path / "o.csv").write_text(f"file,{header}\nmale/a.png,{row}\n")
    pictures = [tmp_path / "male/a.png"]
    assert RecordedOutputs(tmp_path / "o.csv", pictures).outputs(pictures).tolist() == [outputs]
