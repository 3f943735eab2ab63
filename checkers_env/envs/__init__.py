"""The environments: PettingZoo, batched and Gymnasium."""
