"""The library, on real photos and weights."""

from dataclasses import replace
from io import BytesIO

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file
from scipy.spatial.transform import Rotation

from seewhy.errors import InvalidInputError, NotFoundError
from seewhy.face import engines
from seewhy.face.calibration import Calibration
from seewhy.face.choices import Mask
from seewhy.face.explanation import pose_caveat
from seewhy.face.masking import paint_for
from seewhy.face.options import ExplainOptions, Options, RankingOptions
from seewhy.face.polygons import POLYGONS
from seewhy.face.regions import DEFAULT_REGIONS, Mesh, RegionSet
from seewhy.face.types import Outlined
from seewhy.face.verifier import Verifier
from seewhy.face.words import summary
from seewhy.files.images import read_image
from seewhy.settings import Settings
from tests.face.small_embedder import WEIGHTS, write_embedder

FEW = ExplainOptions(concepts=["eyes", "nose_left", "background"], published_only=True)


@pytest.fixture(scope="module")
def explanation(verifier, photos):
    return verifier.explain(*photos[:2], FEW)


@pytest.fixture
def own(tmp_path, shared):
    """A model folder of the user's."""
    return Settings(model_dir=tmp_path, face_landmarker=shared / "models/face_landmarker.task")


@pytest.fixture
def small(own):
    write_embedder(own.model_dir / "small.onnx")
    return Verifier(Options("small"), own)


@pytest.mark.parametrize("scattered", [False, True], ids=["table", "too many cases for a table"])
def test_masked_embeddings_are_those_of_the_librarys_module(verifier, plain, photos, scattered):
    face = photos[0].outlined
    if scattered:
        face = Outlined(face.crop, np.random.default_rng(0).integers(0, 13, (160, 160), np.uint8))
    engine = engines.engine_for(verifier.settings)
    embed = engine.prepare(verifier.model, [face], paint_for(Mask.WHITE, 0), 8191)
    sets = [0, 1, 0b1010110010110, 8191]
    for ours, removed in zip(embed(sets)[0], sets, strict=True):
        theirs = plain.embed(face, [n for n in range(13) if removed >> n & 1], paint=255)
        assert np.abs(ours - theirs).max() < 2e-6


def test_the_crop_is_facenet_pytorchs(photos, paths):
    from facenet_pytorch import extract_face

    theirs = extract_face(Image.open(paths[0]), photos[0].faces[photos[0].chosen].box, margin=32)
    assert np.array_equal(theirs.permute(1, 2, 0), photos[0].crop)


def test_the_maps_are_those_of_the_plain_method(explanation, plain, photos):
    a, b = (photo.outlined for photo in photos[:2])
    for variant, values in plain.maps(a, b, range(13), explanation.query.selected).items():
        assert explanation.findings.values[variant] == pytest.approx([*values.values()], abs=1e-4)
    n = explanation.query.visible[0]
    whole = plain.embed(a), plain.embed(b)
    left = (plain.embed(a, [n]) @ whole[1] + plain.embed(b, [n]) @ whole[0]) / 2
    expected = whole[0] @ whole[1] - left
    assert explanation.findings.values["one_sided"][0] == pytest.approx(expected, abs=1e-5)


def test_swapping_the_photos_or_the_cores_changes_no_digit(explanation, verifier, photos):
    alone = Verifier(settings=verifier.settings.model_copy(update={"threads": 1}))
    assert alone.explain(photos[1], photos[0], FEW).findings == explanation.findings


def test_verdicts(verifier, explanation, photos):
    same, strangers = verifier.verify(*photos[:2]), verifier.verify(*photos[1:])
    assert (same.same_person, strangers.same_person, same.threshold) == (True, False, 0.36)
    assert same.score == pytest.approx(explanation.verdict.score, abs=1e-6)
    assert f"the same person: the score, {same.score:.3f}, is above" in summary(explanation)


def test_pasted_eyes_turn_similar(verifier, photos, faces):
    rises = []
    for person in sorted(path for path in faces.iterdir() if path.is_dir())[1:4]:
        options = replace(FEW, concepts=["eyes", "nose_left"])
        before = verifier.explain(photos[0], min(person.iterdir()), options)
        after = verifier.explain_pasted(before, ["eyes"])
        rises.append(after.verdict.score - before.verdict.score)
        for eye in ("eye_left", "eye_right"):
            assert after.values("s_avg")[eye] > 0
            assert after.values("one_sided")[eye] > max(0, before.values("one_sided")[eye])
    assert min(rises) > 0
    assert np.mean(rises) > 0.15


@pytest.mark.parametrize("mask", list(Mask))
def test_a_whole_explanation_adds_up_and_is_symmetric(small, photos, mask):
    options = ExplainOptions(mask=mask, faithfulness=True, seed=3)
    found = small.explain(photos[0], photos[2], options)
    assert sum(found.values("shapley").values()) == pytest.approx(found.verdict.score)
    assert small.explain(photos[2], photos[0], options).findings == found.findings
    gains = [sum(vars(found.findings.faithfulness[v]).values()) for v in found.variants]
    assert (len(gains), gains) == (6, sorted(gains, reverse=True))
    assert len({tuple(deltas) for deltas in found.findings.deltas_by_mask.values()}) == 3
    assert len(list(found.mask_agreement())) == 3


def test_sampling_finds_the_exact_top_eight(small, photos):
    """FaceNet's 8,192 passes take minutes, so benchmarks.face_quality repeats this with them."""
    exact = small.importances(photos[0], RankingOptions(exact=True))
    sampled = small.importances(photos[0])
    assert {*sorted(exact, key=exact.get)[-8:]} == {*sorted(sampled, key=sampled.get)[-8:]}
    assert sampled == pytest.approx(exact, rel=0.1)


def test_regions_lie_where_they_are_named(photos):
    def centre(name):
        return np.argwhere(photos[0].labels == DEFAULT_REGIONS.names.index(name)).mean(0)

    rows = [centre(f"{part}_left")[0] for part in ("forehead", "eye", "nose", "mouth", "chin")]
    assert rows == sorted(rows)
    assert centre("eye_right")[1] < centre("eye_left")[1]
    assert len(np.unique(photos[0].labels)) == 13


def test_a_mirror_turns_the_yaw_round(verifier, photos, paths):
    mirrored = verifier.outline(read_image(paths[1])[:, ::-1])
    assert abs(photos[1].yaw) > 8
    assert mirrored.yaw == pytest.approx(-photos[1].yaw, abs=5)


def test_a_turned_head_hides_its_far_cheek(verifier, photos, paths):
    mesh = engines.find_mesh(read_image(paths[0]), photos[0].faces[0].box, verifier.settings)
    front, flip = mesh.from_the_front(), np.array([1, -1, -1])
    turn = Rotation.from_euler("y", 55, degrees=True).as_matrix()
    turned = Mesh(((front - front.mean(0)) * flip) @ turn.T * flip + 100, turn)
    hidden = {
        DEFAULT_REGIONS.names[n] for n in DEFAULT_REGIONS.outline(turned, (0, 0, 200, 200))[1]
    }
    assert turned.yaw == pytest.approx(55)
    assert "cheek_left" in hidden
    assert not any(name.endswith("right") for name in hidden)


def test_hidden_regions_are_left_out_and_unlike_poses_are_flagged(small, photos):
    turned = replace(photos[1], hidden={3}, yaw=photos[0].yaw + 35)
    found = small.explain(photos[0], turned)
    assert found.hidden_regions == ["cheek_left"]
    assert "cheek_left" not in found.values("s0")
    assert sum(found.values("shapley").values()) == pytest.approx(found.verdict.score)
    assert "unreliable: the heads differ by 35° in yaw" in summary(found)
    assert pose_caveat(*photos[:2]) == ""


def test_a_users_regions(small, own, paths):
    regions = RegionSet({"patch": [*map(int, POLYGONS["eye_left"].split())]})
    found = Verifier(Options("small", regions=regions), own).explain(*paths[:2])
    assert found.values("s0").keys() == {"patch", "background"}
    assert all(found.values("s0").values())


def test_with_two_faces_both_are_reported_and_either_can_be_chosen(verifier, photos, paths):
    group = np.hstack([read_image(paths[2]), read_image(paths[1]), np.zeros((250, 200, 3), "u1")])
    central, first = verifier.look(group), verifier.look(group, face=1)
    assert (len(central.faces), central.chosen, first.chosen) == (2, 1, 0)
    assert [verifier.verify(photos[0], p).same_person for p in (central, first)] == [True, False]
    with pytest.raises(InvalidInputError, match="no face '3' among the 2 found"):
        verifier.look(group, face=3)


@pytest.mark.parametrize("shape", [(200, 200), (1, 1), (0, 5), (19, 3000), (22, 22)])
def test_with_no_face_there_is_no_score_and_the_error_names_the_image(verifier, photos, shape):
    with pytest.raises(InvalidInputError, match=r"^image B: no face found"):
        verifier.verify(photos[0], np.full((*shape, 3), 180, np.uint8))


def test_arrays_that_were_already_scaled_are_refused(verifier, photos):
    for scaled in (photos[0].crop / 255, (photos[0].crop > 100).astype(np.uint8)):
        with pytest.raises(InvalidInputError, match=r"image A .* 0 to 255"):
            verifier.verify(scaled, scaled)


def test_a_phones_rotation_is_undone(verifier, photos, paths):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.open(paths[0]).rotate(90).save(file := BytesIO(), "PNG", exif=exif)
    assert np.array_equal(verifier.look(file.getvalue()).crop, photos[0].crop)


def test_a_large_photo_gives_the_small_ones_face(verifier, photos, paths):
    large = np.asarray(Image.open(paths[0]).resize((2000, 2000)))
    assert verifier.verify(photos[0], large).score > 0.95


def test_a_published_checkpoint_loads_and_another_model_borrows_no_threshold(
    own, shared, verifier, photos
):
    stored = load_file(shared / "models/facenet-casia-webface.safetensors")
    file = own.model_dir / "20180402-114759-vggface2.pt"
    stored["logits.weight"] = torch.zeros(8631, 1)
    torch.save(stored, file, _use_new_zipfile_serialization=False)
    verdict = Verifier(Options("facenet-vggface2"), own).verify(*photos[:2])
    assert (verdict.score, verdict.same_person) == (verifier.verify(*photos[:2]).score, None)
    assert Verifier(Options("facenet-vggface2", threshold=0.9), own).judge(0.8).same_person is False
    assert Verifier(Options(margin=10), verifier.settings).threshold is None


@pytest.mark.parametrize("is_zip", [True, False])
def test_a_checkpoint_cannot_run_code(own, is_zip):
    class Trap:
        def __reduce__(self):
            return open, (str(own.model_dir / "ran"), "w")

    torch.save({"x": Trap()}, own.model_dir / "trap.pt", _use_new_zipfile_serialization=is_zip)
    with pytest.raises(InvalidInputError, match=r"trap\.pt does not hold FaceNet's weights"):
        Verifier(Options("trap"), own)
    assert not (own.model_dir / "ran").exists()
    with pytest.raises(NotFoundError):
        Verifier(Options("absent"), own)


def test_an_onnx_embedder_gets_the_layout_and_scale_that_it_states(own, photos):
    write_embedder(own.model_dir / "m.onnx", (2, 16, 16, 3), mean="0", std="255", channels="BGR")
    small = photos[0].crop.reshape(16, 10, 16, 10, 3).mean((1, 3)).round()[..., ::-1]
    expected = small.ravel() @ WEIGHTS
    ours = Verifier(Options("m"), own).embed(photos[0])
    assert ours == pytest.approx(expected / np.linalg.norm(expected), abs=1e-3)
    write_embedder(own.model_dir / "flat.onnx", ("n", 768))
    with pytest.raises(InvalidInputError, match="one float32 input"):
        Verifier(Options("flat"), own)


def test_a_calibration_serves_only_its_own_model(verifier):
    fitted = Calibration("m", verifier.model.sha256, 32, 0.5, 0.01, 0.02, 10, -5, 100, 100)
    verdict = Verifier(Options(calibration=fitted), verifier.settings).judge(0.5)
    assert (verdict.same_person, verdict.probability) == (False, 0.5)
    with pytest.raises(InvalidInputError, match="calibrate again"):
        Verifier(Options(calibration=replace(fitted, model_sha256="0")), verifier.settings)
