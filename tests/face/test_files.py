import json

import pytest

from seewhy.errors import InvalidInputError, LimitError
from seewhy.face import saved
from seewhy.face.pairs_file import Pair, image_path, read_pairs
from seewhy.settings import Settings
from seewhy.v1.face_options_pb2 import FaceCalibration
from seewhy.v1.face_pb2 import RankConceptsResponse

CLEAN = "image_a,image_b,same\na.jpg,b.jpg,1\na.jpg,c.jpg,0\nb.jpg,c.jpg,\n"


@pytest.fixture
def read(tmp_path):
    def reading(text, group_by=(), **limits):
        (tmp_path / "pairs.csv").write_text(text)
        return read_pairs(tmp_path / "pairs.csv", Settings(**limits), group_by)

    return reading


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN + "Total,,1\n",
        "Our pairs\n\nImage A;Image B;SAME\na.jpg;b.jpg;1,00\n\na.jpg;c.jpg;0,00\nb.jpg;c.jpg;NA\n",
        "same\timage_a\timage_b\nTRUE\ta.jpg \tb.jpg\nNo\ta.jpg\tc.jpg\n\tb.jpg\tc.jpg\n",
    ],
)
def test_pairs_as_people_save_them(read, text):
    rows = [("a.jpg", "b.jpg", True), ("a.jpg", "c.jpg", False), ("b.jpg", "c.jpg", None)]
    assert read(text) == [Pair(*row, "", "", {}) for row in rows]


def test_groups_are_columns_of_repeated_values(read):
    text = (
        "id,image_a,image_b,Site,face_b\n1,a,b,North,2\n2,a,c,north,\n3,a,d,North,\n4,a,e,South,\n"
    )
    pairs = read(text, None)
    assert [pair.groups for pair in pairs] == [{"Site": "North"}] * 3 + [{"Site": "South"}]
    assert (pairs[0].face_b, read(text, ["ID"])[1].groups) == ("2", {"id": "2"})


def test_faults_in_a_table_are_named(read):
    with pytest.raises(InvalidInputError, match="line 3, column same: 'maybe'"):
        read(CLEAN.replace(",0", ",maybe"))
    with pytest.raises(InvalidInputError, match="no column 'image_b'"):
        read("image_a,other\na,b\n")
    with pytest.raises(LimitError, match="SEEWHY_MAX_FACE_PAIRS"):
        read(CLEAN, max_face_pairs=2)


def test_a_windows_path_is_found(tmp_path):
    assert image_path(tmp_path / "pairs.csv", "ann\\1.jpg") == tmp_path / "ann/1.jpg"


def test_a_photo_that_a_mac_named_is_found(tmp_path):
    (photo := tmp_path / "Jose\u0301.jpg").touch()
    assert image_path(tmp_path / "pairs.csv", "Jos\u00e9.jpg").samefile(photo)


def test_a_saved_file_comes_back_and_is_not_taken_for_another_kind(tmp_path):
    saved.save(path := tmp_path / "c.json", fitted := FaceCalibration(threshold=0.1234567890123))
    assert saved.load(path, FaceCalibration) == fitted
    with pytest.raises(InvalidInputError, match="another kind of file"):
        saved.load(path, RankConceptsResponse)
    path.write_text(path.read_text().replace("0.1234567890123", "null"))
    with pytest.raises(InvalidInputError, match="no threshold"):
        saved.load(path, FaceCalibration)
    path.write_text(path.read_text().replace('"format": 1', '"format": 2'))
    with pytest.raises(InvalidInputError, match="format"):
        saved.load(path, FaceCalibration)


def test_regions_are_painted_in_the_stated_order(tmp_path):
    content = {"paint_order": ["b", "a"], "polygons": {"a_L": [1, 2, 3], "b_L": [4, 5, 6]}}
    (path := tmp_path / "regions.json").write_text(json.dumps(content), "utf-16")
    assert [region.name for region in saved.read_regions(path)] == ["b_L", "a_L"]


@pytest.mark.parametrize("text", ["", "[]", "{}", '{"a": "123"}', '{"a": [1.5]}', '{"a":1,"a":2}'])
def test_what_is_no_region_set_is_refused(tmp_path, text):
    (path := tmp_path / "regions.json").write_text(text)
    with pytest.raises(InvalidInputError, match=r"regions\.json"):
        saved.read_regions(path)
