import pytest
import torch

from handover_audit.engine import matmul


@pytest.mark.parametrize("rows", [1, 40])
def test_widened_bfloat16_products_are_torchs_own(rows, monkeypatch):
    monkeypatch.setattr(matmul, "_has_bfloat16", lambda: False)
    torch.manual_seed(0)
    layer, given = torch.nn.Linear(64, 1_100).bfloat16(), torch.randn(1, rows, 64).bfloat16()
    with torch.inference_mode():
        expected = layer(given)
        matmul.use_onednn(layer)
        torch.testing.assert_close(layer(given), expected)
    assert layer.weight.dtype == torch.bfloat16
