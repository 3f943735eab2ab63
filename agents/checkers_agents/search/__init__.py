"""Batched tree search that knows nothing of the network: leaves go out, evaluations come in."""
