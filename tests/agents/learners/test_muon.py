import pytest
import torch

from checkers_agents.learners.muon import Muon


@pytest.mark.parametrize("shape", [(16, 16), (8, 8, 3, 3)])
def test_a_step_has_the_gradients_directions_and_an_even_size(shape):
    torch.manual_seed(0)
    weight = torch.zeros(shape, requires_grad=True)
    left, _, right = torch.linalg.svd(torch.randn(shape).flatten(1), full_matrices=False)
    weight.grad = (left * torch.logspace(0, -1.5, len(left)) @ right).view(shape)
    Muon([weight], torch.tensor(0.01), weight_decay=0).step()
    along = left.T @ -weight.detach().flatten(1) @ right.T
    torch.testing.assert_close(along, along.diagonal().diag(), atol=1e-5, rtol=0)
    assert 0 < along.diagonal().max() < 2 * along.diagonal().min()  # the gradient's: 32 times
    assert weight.square().mean().sqrt().item() == pytest.approx(0.2 * 0.01, rel=0.25)
