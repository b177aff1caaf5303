import pytest
import timm
import torch
from safetensors.torch import save_file

from suite.core.errors import Refusal
from suite.trainers.lightning.trainer import LightningTrainer
from tests.support.specs import staged_spec

HEAD = ("model=mobilenet_v2_head", "dataset=digits")


@pytest.fixture
def checkpoint(tmp_path):
    """timm's own MobileNetV2 with random weights, saved as its repository saves it."""
    torch.manual_seed(0)
    theirs = timm.create_model("mobilenetv2_100")
    for _ in range(30):  # gives batch norm statistics that keep the signal alive
        theirs(torch.randn(2, 3, 64, 64))
    (tmp_path / "weights").mkdir()
    save_file(theirs.state_dict(), tmp_path / "weights/model.safetensors")
    return theirs.eval()


def test_the_backbone_computes_what_timms_does(checkpoint, tmp_path, monkeypatch):
    def download(repo, name):
        fetched.append((repo, name))
        return tmp_path / "weights" / name

    fetched = []
    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    staged_spec(*HEAD)
    ours = LightningTrainer(staged_spec(*HEAD), 1).net
    assert fetched == [("timm/mobilenetv2_100.ra_in1k", "model.safetensors")]
    images = torch.randn(2, 3, 96, 96)
    expected = checkpoint.forward_features(images)
    assert expected.std() > 0.1
    torch.testing.assert_close(ours.features(images), expected, atol=1e-3, rtol=1e-3)


def test_missing_or_wrong_weights_refuse_a_full_run(tmp_path, monkeypatch):
    def unreachable(*_):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.hf_hub_download", unreachable)
    with pytest.raises(Refusal, match=r"model\.pretrained\.path"):
        staged_spec(*HEAD)
    save_file({"other": torch.zeros(1)}, tmp_path / "model.safetensors")
    with pytest.raises(Refusal, match="is not timm/"):
        staged_spec(*HEAD, f"model.pretrained.path={tmp_path}")
