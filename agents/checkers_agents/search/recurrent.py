"""Calling a learned model, which a search takes in place of the rules, as mctx's `recurrent_fn`.

    embeddings (N, ...), actions (N,)  ->  rewards, discounts, logits, values, next embeddings

An action is worth `reward + discount * value` to whoever takes it. The value and the logits are the
next mover's, so the discount is negative where the mover changes. It is 0 where the game ends.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from checkers_agents.networks.evaluator import ROWS_IN_A_BLOCK
from checkers_agents.networks.model import Output, checked_answer
from checkers_env import Rules

RecurrentFn = Callable[[Any, Any], Any]  # a module is given tensors, and a function NumPy arrays


class Step(NamedTuple):
    rewards: Tensor
    discounts: Tensor
    logits: Tensor
    values: Tensor
    embeddings: Tensor


def root_embeddings(roots: Output) -> Tensor:
    embeddings = roots.extras.get("embedding")
    if getattr(embeddings, "shape", ())[:1] != roots.values.shape:
        raise ValueError(
            "to search with a recurrent_fn, the evaluator must return (logits, values, "
            '{"embedding": embeddings}), with one embedding for each observation'
        )
    return torch.as_tensor(embeddings, device=roots.values.device)


def recur(recurrent_fn: RecurrentFn, rules: Rules, embeddings: Tensor, actions: Tensor) -> Step:
    """One step of the model. ValueError says how it broke the contract."""
    count, is_module = len(actions), isinstance(recurrent_fn, nn.Module)
    if is_module and actions.is_cpu and (spare := -count % ROWS_IN_A_BLOCK):
        rows = torch.arange(count + spare) % count
        padded = recur(recurrent_fn, rules, embeddings[rows], actions[rows])
        return Step(*(part[:count] for part in padded))
    given = embeddings, actions.clone()  # the search reads its own actions again
    answer = recurrent_fn(*(given if is_module else (part.numpy(force=True) for part in given)))
    if not isinstance(answer, tuple | list) or len(answer) != len(Step._fields):
        raise ValueError(f"a recurrent_fn must return ({', '.join(Step._fields)})")
    step = Step(*(torch.as_tensor(part, device=actions.device) for part in answer))
    shapes = {"rewards": (count,), "discounts": (count,), "embeddings": tuple(embeddings.shape)}
    for name, shape in shapes.items():
        if (found := tuple(getattr(step, name).shape)) != shape:
            raise ValueError(f"a recurrent_fn's {name} must have the shape {shape}, not {found}")
    logits, values, _ = checked_answer((step.logits, step.values), rules, count)
    if logits.is_cpu and np.isnan(logits.numpy(force=True).max()):  # the search would skip them
        raise ValueError("the model's outputs are not finite")
    rewards, discounts = step.rewards.float(), step.discounts.float()
    return Step(rewards, discounts, logits, values, step.embeddings.to(embeddings.dtype))
