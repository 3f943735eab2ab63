"""Imitation, or behaviour cloning: learn the moves and the values in a dataset, with no play."""

import math
import re
from collections.abc import Iterator, Mapping

import numpy as np
import torch
from torch import Tensor

from checkers_agents.learners.base import Learner, Report, Setup
from checkers_agents.learners.configs import ImitationConfig
from checkers_agents.learners.datasets import DatasetReader, RowFile
from checkers_agents.learners.trajectory import Batch, concatenate
from checkers_agents.networks.evaluator import inference
from checkers_agents.networks.model import Output, masked
from checkers_agents.runtime.evaluations import Evaluations, counting
from checkers_agents.runtime.hardware import widest_float
from checkers_env import variant_name

_ROWS_IN_A_READ = 8  # neighbours in a game, which a shuffle then spreads over the minibatches
_FOLDERS = re.compile(r"[^=,]*[/\\]")  # of an agent's file, and of those among its options


class Imitation(Learner):
    """Its batches have the dataset's columns and `value_target`. Forced rows are left out."""

    Config = ImitationConfig
    config: ImitationConfig
    data_record: dict[str, str]
    transient = ("_early", "_endgames", "_test")

    def __init__(self, config: ImitationConfig, setup: Setup) -> None:
        super().__init__(config, setup)
        if not config.data:
            raise ValueError("imitation needs learner.data, a file from `checkers dataset`")
        data = DatasetReader(config.data)
        if data.rules != self.rules:
            theirs = variant_name(data.rules)
            raise ValueError(
                f"{data.path} holds games of {theirs}, and this run's variant is "
                f"{variant_name(self.rules)}. Add --variant {theirs}"
            )
        source = _FOLDERS.sub("", data.source)  # a checkpoint may be shared
        self.data_record = {"file": data.path.name, "sha256": data.digest(), "source": source}
        self._unpack(data)

    def _unpack(self, data: DatasetReader) -> None:
        early, endgames, test = (RowFile(self.rules, self.hardware) for _ in range(3))
        for batch in data.batches():
            trains, is_endgame = ~batch.forced & ~batch.test, _is_endgame(batch)
            early.append(batch[trains & ~is_endgame])
            endgames.append(batch[trains & is_endgame])
            test.append(batch[~batch.forced & batch.test])
        if not (early or endgames):
            raise ValueError(f"{data.path} has no training row with more than one legal action")
        self._early, self._endgames = early, endgames
        count = min(len(test), self.config.test_rows)
        rows = [row * len(test) // count for row in range(count)]
        self._test = test.read(rows) if rows else None

    def iterate(self, progress: float) -> Report:
        rate = self.optimizer.follow_schedule(progress)
        with inference(self.network):
            rows = self.collect()
            rows = rows.with_columns(self.targets(rows))
        self.update(rows)
        if self._test:
            self._log_test(self._test)
        return Report(len(rows), len(rows), self.take_logs() | {"charts/learning_rate": rate})

    def collect(self) -> Batch:  # type: ignore[override]
        """Training rows, drawn with replacement, so that a resume needs no place in an epoch."""
        count, random = self.config.batches * self.config.batch_size, self.random
        reads = math.ceil(count / _ROWS_IN_A_READ)
        weight = self.config.endgame_weight * len(self._endgames)
        precise = widest_float(random.device)
        draws = torch.rand(reads, generator=random, device=random.device, dtype=precise)
        late = int((draws < weight / (weight + len(self._early))).sum())
        shares = (self._early, reads - late), (self._endgames, late)
        parts = [file.sample(share, _ROWS_IN_A_READ, random) for file, share in shares if share]
        order = torch.randperm(reads * _ROWS_IN_A_READ, generator=random, device=random.device)
        return concatenate(parts)[order[:count]]

    def targets(self, batch: Batch) -> dict[str, Tensor]:
        """Of the result and the teacher's value, either may be NaN. If both are, so is this."""
        result, value = batch.result, batch.columns.get("value", batch.result * torch.nan)
        if self._learns_q(batch):
            best = batch.packed_q.float().where(batch.positions.slots()[1], -1).amax(dim=1)
            value = value.where(~value.isnan(), best).lerp(best, self.config.q_share)
        result, value = result.where(~result.isnan(), value), value.where(~value.isnan(), result)
        return {"value_target": value.lerp(result, self.config.result_share)}

    def loss(self, batch: Batch, output: Output) -> dict[str, Tensor]:
        if hasattr(batch, "policy"):
            policy_loss = output.policy.cross_entropy(batch.policy).mean()
        else:
            policy_loss = -output.policy.log_prob(batch.action).mean()
        if self._learns_q(batch):
            logits = masked(batch.q / self.config.q_temperature, batch.action_mask)
            q_loss = output.policy.cross_entropy(logits.softmax(dim=1)).mean()
            policy_loss = policy_loss.lerp(q_loss, self.config.q_share)
        errors = (output.values - batch.value_target.nan_to_num()) * ~batch.value_target.isnan()
        value_loss = errors.square().mean()
        self.log("losses/value_loss", value_loss)
        return {"policy_loss": policy_loss, "weighted_value": self.config.value_weight * value_loss}

    def _learns_q(self, batch: Batch) -> bool:
        return self.config.q_share > 0 and "packed_q" in batch.columns

    def update(self, rows: Batch) -> None:
        for batch in _minibatches(rows, self.config.batch_size):
            self.gradient_step(batch)

    def _log_test(self, test: Batch) -> None:
        """The means over all the test rows, which are evaluated a minibatch at a time."""
        figures = []
        with inference(self.network), counting():  # a test is no part of the training's FLOPs
            for batch in _minibatches(test, self.config.batch_size):
                policy = self.evaluate(batch).policy
                agrees, surprise = policy.mode() == batch.action, -policy.log_prob(batch.action)
                figures.append(torch.stack([agrees.float(), surprise], dim=1))
        accuracy, cross_entropy = torch.cat(figures).mean(dim=0)
        self.log("test/accuracy", accuracy)
        self.log("test/cross_entropy", cross_entropy)

    def count_flops(self, report: Report, counted: Evaluations) -> tuple[float, float]:
        """Its evaluations are the rows that it learns from, so none of them is self-play."""
        return super().count_flops(report._replace(evaluations=0), counted)

    def load_state_dict(self, saved: Mapping[str, Tensor]) -> None:
        now = dict(self.data_record)
        super().load_state_dict(saved)
        if self.data_record != now:
            raise ValueError(
                f"a resume cannot change learner.data, and {self.config.data} has changed since "
                "the run began. Restore the file, or start a new run with --init"
            )

    def bytes_needed(self) -> int:
        return super().bytes_needed() + self.config.batch_size * self._traced.training_bytes


def _is_endgame(batch: Batch) -> Tensor:
    views = batch.positions.views
    pieces = np.bitwise_count((views["own"] | views["foe"]).view(np.uint64))
    return torch.from_numpy(pieces <= 2 * batch.rules.men_per_side // 3)


def _minibatches(rows: Batch, size: int) -> Iterator[Batch]:
    return (rows[start : start + size] for start in range(0, len(rows), size))
