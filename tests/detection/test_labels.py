import json
from pathlib import Path

import pytest

from seewhy.detection.labels.reading import read_labels
from seewhy.errors import InvalidInputError

IMAGE, OTHER = Path("photos/a.jpg"), Path("photos/b.jpg")
CAR = ("car", (20, 10, 60, 30), False)
YOLO = "1 0.2 0.2 0.2 0.2\n"
KITTI = "Car 0.0 0 -1.5 20 10 60 30 1.5 1.6 3.6 -0.6 1.7 46.7 -1.5\n"


def boxes(labels):
    assert not isinstance(labels, Exception), labels
    found = labels.in_pixels(200, 100).boxes
    return [(b.name.lower(), tuple(round(v, 6) for v in b.box), b.ignore) for b in found]


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, str | bytes):
            content = json.dumps(content)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def coco(annotations, **image):
    return {
        "images": [{"id": 7, "file_name": "val\\a.jpg", **image}],
        "categories": [{"id": 3, "name": "car"}, {"id": 7, "name": "bus"}],
        "annotations": [{"id": 41, "image_id": 7, "category_id": 3, **a} for a in annotations],
    }


@pytest.mark.parametrize(
    "content",
    [
        YOLO,
        "\ufeff" + YOLO.replace("\n", "\r\n\r\n"),
        YOLO.encode("utf-16"),
        YOLO.replace(" ", "\t"),
        YOLO.replace(" ", ","),
        YOLO.replace(" ", ", "),
        YOLO.replace(".", ","),
        YOLO.replace(".", ",").replace(" ", ";"),
        "1.0 2e-1 .2 0.2 0.2 0.93",
        "# class cx cy w h\n" + YOLO,
        "1 0.1 0.1 0.3 0.1 0.3 0.3 0.1 0.3",
    ],
)
def test_yolo_as_people_save_it(tmp_path, content):
    write(tmp_path, {"labels/A.TXT": content, "classes.txt": "person\ncar\n"})
    found = read_labels(tmp_path / "labels", [IMAGE, OTHER])
    assert boxes(found[IMAGE]) == [CAR]
    assert boxes(found[OTHER]) == []


@pytest.mark.parametrize("names", ["names: [no, car]", "nc: 2\nnames:\n  0: no\n  1: car"])
def test_yolo_names_in_yaml(tmp_path, names):
    write(tmp_path, {"labels/val/a.txt": YOLO, "data.yaml": names, "hyp.yaml": "lr: 1"})
    labels = read_labels(tmp_path / "labels/val", [IMAGE])[IMAGE]
    assert (boxes(labels), labels.classes) == ([CAR], ["no", "car"])


def test_accented_names_from_a_mac_and_from_windows(tmp_path):
    image = Path("Zu\u0308rich.jpg")
    annotated = coco([{"bbox": [20, 10, 40, 20]}], file_name="Zürich.jpg")
    files = {"yolo/Zürich.txt": YOLO, "yolo/classes.txt": "person\ncar\n"}
    write(tmp_path, files | {"a.json": json.dumps(annotated, ensure_ascii=False).encode("cp1252")})
    for labels in "yolo", "a.json":
        assert boxes(read_labels(tmp_path / labels, [image])[image]) == [CAR]


def test_yolo_ids_are_never_guessed(tmp_path):
    folder = write(tmp_path / "x/y/z", {"a.txt": YOLO})
    with pytest.raises(InvalidInputError, match="--label-names"):
        read_labels(folder, [IMAGE])
    write(folder, {"one.yaml": "names: [a, b]", "two.yaml": "names: [b, car]"})
    with pytest.raises(InvalidInputError, match=r"one\.yaml and two\.yaml"):
        read_labels(folder, [IMAGE])
    assert boxes(read_labels(folder, [IMAGE], folder / "two.yaml")[IMAGE]) == [CAR]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1 0.5 0.5 0.1", "not 4 fields"),
        ("1 0.5 abc 0.1 0.1", "'abc' is not a number"),
        ("9 0.5 0.5 0.1 0.1", "class 9"),
        ("1 640 360 100 50", "fractions"),
        ("1 0.5 nan 0.1 0.1", "fractions"),
        ("1 0.5 0.5 -0.01 0.1", "no rectangle"),
    ],
)
def test_a_bad_line_is_named_and_fails_only_its_image(tmp_path, line, cause):
    write(tmp_path, {"a.txt": YOLO + line, "b.txt": YOLO, "classes.txt": "person\ncar"})
    found = read_labels(tmp_path, [IMAGE, OTHER])
    assert "a.txt, line 2" in str(found[IMAGE])
    assert cause in str(found[IMAGE])
    assert boxes(found[OTHER]) == [CAR]


def test_kitti(tmp_path):
    region = "DontCare -1 -1 -10 100 20 150 40 -1 -1 -1 -1000 -1000 -1000 -10"
    found = read_labels(write(tmp_path, {"a.txt": KITTI + region}), [IMAGE, OTHER])
    assert boxes(found[IMAGE]) == [CAR, ("", (100, 20, 150, 40), True)]
    assert OTHER not in found


def test_coco_maps_ids_by_name_and_ignores_crowds(tmp_path):
    content = coco(
        [{"bbox": [20, 10, 40, 20]}, {"bbox": [0, 0, 9, 9], "category_id": 7, "iscrowd": 1}]
    )
    found = read_labels(write(tmp_path, {"c.json": content}) / "c.json", [IMAGE, OTHER])
    assert boxes(found[IMAGE]) == [CAR, ("bus", (0, 0, 9, 9), True)]
    assert OTHER not in found


def test_coco_follows_a_resized_image_but_not_a_turned_one(tmp_path):
    write(tmp_path, {"c.json": coco([{"bbox": [40, 20, 80, 40]}], width=400, height=200)})
    labels = read_labels(tmp_path / "c.json", [IMAGE])[IMAGE]
    assert boxes(labels) == [CAR]
    with pytest.raises(InvalidInputError, match="400×200"):
        labels.in_pixels(200, 400)


def test_a_bad_coco_annotation_is_named(tmp_path):
    write(tmp_path, {"c.json": coco([{"bbox": [1, 2, 3]}])})
    assert "annotation 41" in str(read_labels(tmp_path / "c.json", [IMAGE])[IMAGE])


def test_bdd100k_in_one_file_and_one_file_an_image(tmp_path):
    labels = [
        {"category": "car", "box2d": {"x1": 20, "y1": 10, "x2": 59, "y2": 29}},
        {"category": "lane", "poly2d": []},
    ]
    files = {
        "all.json": [{"name": "a.jpg", "labels": labels}, {"name": "b.jpg"}],
        "each/a.json": {"name": "a", "frames": [{"objects": labels}]},
    }
    found = read_labels(write(tmp_path, files) / "all.json", [IMAGE, OTHER])
    assert (boxes(found[IMAGE]), boxes(found[OTHER])) == ([CAR], [])
    for path in ("each", "each/a.json"):
        assert boxes(read_labels(tmp_path / path, [IMAGE])[IMAGE]) == [CAR]


@pytest.mark.parametrize("content", ["{", "{}", "[1]", '[{"image_id": 1}]', b"\xff\xd8\xff"])
def test_other_json_is_named(tmp_path, content):
    with pytest.raises(InvalidInputError, match=r"c\.json"):
        read_labels(write(tmp_path, {"c.json": content}) / "c.json", [IMAGE])


def test_images_of_one_name_get_their_own_folders_labels(tmp_path):
    write(tmp_path, {"labels/day/a.txt": YOLO, "classes.txt": "person\ncar"})
    day, night = tmp_path / "images/day/a.jpg", tmp_path / "images/night/a.jpg"
    found = read_labels(tmp_path / "labels", [day, night])
    assert (boxes(found[day]), boxes(found[night])) == ([CAR], [])
    unclear = read_labels(tmp_path / "labels", [Path("x/a.jpg"), Path("y/a.jpg")])
    assert all("several images" in str(fault) for fault in unclear.values())


def test_a_folder_with_no_label_for_any_image_is_refused(tmp_path):
    write(tmp_path, {"z.txt": YOLO, "classes.txt": "person\ncar"})
    with pytest.raises(InvalidInputError, match=r"no labels for a\.jpg"):
        read_labels(tmp_path, [IMAGE])
