from pathlib import Path

import facenet_pytorch
import pytest
import torch

from seewhy.face.models.state_files import read_state


@pytest.mark.parametrize("name", ["pnet", "rnet", "onet"])
def test_mtcnns_weights_are_read_as_pytorch_reads_them(name):
    path = Path(facenet_pytorch.__file__).parent / f"data/{name}.pt"
    theirs = torch.load(path, weights_only=False)
    torch.testing.assert_close(read_state(path), dict(theirs), rtol=0, atol=0)


def test_the_old_format_keeps_views_and_types_and_a_cut_file_fails(tmp_path):
    table, path = torch.arange(12.0).view(3, 4), tmp_path / "old.pt"
    state = {"all": table, "part": table.T[1:], "half": table.half(), "count": torch.tensor(7)}
    torch.save(state, path, _use_new_zipfile_serialization=False)
    torch.testing.assert_close(read_state(path), state, rtol=0, atol=0)
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(ValueError, match="buffer"):
        read_state(path)
