"""Saving and restoring a learner's attributes, whatever it keeps in them.

Numbers, text and containers are described in a JSON layout, which is itself saved as a tensor, and
arrays are saved beside it. Nothing is unpickled. An object of any other kind is left as `__init__`
makes it, so a resume is refused if that object had changed. A path names a value, as in past.0.
"""

import copy
import hashlib
import inspect
import json
import pickle
import random
from collections import Counter, OrderedDict, deque
from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.lr_scheduler import LRScheduler

from checkers_agents.learners.buffers import ReplayBuffer
from checkers_agents.learners.league import League
from checkers_agents.learners.trajectory import Batch, record_of
from checkers_agents.networks.packed import PackedNetwork
from checkers_agents.runtime.hardware import Hardware
from checkers_agents.search.mcts import BatchSearch, TreeSearch
from checkers_env.engine.game import VIEW
from checkers_env.envs.saved_games import are_sound

Part = ReplayBuffer | League | nn.Module | torch.optim.Optimizer  # these name their own tensors
Node = list[Any]  # in the layout: a kind, and what that kind needs

LAYOUT = "attributes"  # the layout's key, and the first part of its arrays' keys

_STATELESS = Hardware | BatchSearch | PackedNetwork
_CONTAINERS: dict[str, Any] = {
    kind.__name__: kind for kind in (list, deque, set, dict, OrderedDict, Counter)
}
_GENERATORS: dict[type, tuple[Callable[..., Any], Callable[..., Any]]] = {
    torch.Generator: (torch.Generator.get_state, torch.Generator.set_state),
    random.Random: (random.Random.getstate, random.Random.setstate),
    np.random.RandomState: (np.random.RandomState.get_state, np.random.RandomState.set_state),
    np.random.Generator: (
        lambda rng: rng.bit_generator.state,
        lambda rng, state: setattr(rng.bit_generator, "state", state),
    ),
}


class Saver:
    """One pass over a learner's attributes, which gives `tensors`, `parts` and `digests`.

    Args:
        first_digests: The `digests` of the new learner, or None if it is new now.
    """

    def __init__(self, learner: Any, first_digests: Mapping[str, str] | None) -> None:
        self.tensors: dict[str, Tensor] = {}
        self.parts: dict[str, Part] = {}
        self.digests: dict[str, str] = {}  # of the objects that cannot be saved, by path
        self._first_digests = first_digests
        # The values are held so that no later object gets one of their ids.
        self._seen = {id(value): (path, value) for path, value in _shared(learner).items()}
        self._shared_ids = set(self._seen)
        layout = json.dumps(self._attributes(learner, "")).encode()
        self.tensors[LAYOUT] = torch.frombuffer(bytearray(layout), dtype=torch.uint8)

    def _attributes(self, owner: Any, prefix: str) -> dict[str, Node]:
        kept = vars(owner).keys() - _transient(owner)
        # Parts come first, so that each is saved under its own name, and not under a holder's.
        order = sorted(kept, key=lambda name: (not isinstance(vars(owner)[name], Part), name))
        return {name: self._node(vars(owner)[name], prefix + name) for name in order}

    def _items(self, items: Any, path: str) -> list[Node]:
        return [self._node(item, f"{path}.{number}") for number, item in enumerate(items)]

    def _node(self, value: Any, path: str) -> Node:
        if value is None or type(value) in (bool, int, float, str):
            return ["literal", value]
        if type(value) is tuple:
            return ["tuple", self._items(value, path)]
        if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biufc":
            self.tensors[_key(path)] = torch.from_numpy(np.array(value).reshape(-1).view(np.uint8))
            return ["array", value.dtype.str, value.shape, isinstance(value, np.generic)]
        if id(value) in self._seen:
            return ["same", self._seen[id(value)][0]]
        if not (isinstance(value, Tensor | Batch | Part) or _is_container(value) or _opens(value)):
            return self._other(value, path)
        self._seen[id(value)] = path, value
        if isinstance(value, Tensor):
            self.tensors[_key(path)] = value
            return ["tensor", value.is_cpu]
        if isinstance(value, Batch):
            self.tensors |= {_key(f"{path}.{name}"): kept for name, kept in value.columns.items()}
            return ["batch"]
        if _is_container(value):
            items = self._items(value.items() if isinstance(value, dict) else value, path)
            return ["container", type(value).__name__, getattr(value, "maxlen", None), items]
        attributes = self._attributes(value, f"{path}.") if _opens(value) else {}
        if isinstance(value, Part):
            self.parts[path] = value
            self.tensors |= {f"{path}.{n}": t for n, t in _tensors_of(value).items()}
        if isinstance(value, nn.Module):
            learns = any(weight.requires_grad for weight in value.parameters())
            return ["module", type(value).__name__, value.training, learns]
        return ["object", type(value).__name__, attributes]

    def _other(self, value: Any, path: str) -> Node:
        if type(value) in _GENERATORS:
            return ["generator", self._node(_GENERATORS[type(value)][0](value), f"{path}.state")]
        if isinstance(value, _STATELESS):
            return ["stateless"]
        digest = self.digests[path] = self._digest(value)
        is_as_made = self._first_digests is None or self._first_digests.get(path) == digest
        return ["as made" if is_as_made else "changed"]

    def _digest(self, value: Any) -> str:
        """It need only tell whether the value has changed within this process."""
        if inspect.isgenerator(value):
            return "running" if inspect.getgeneratorstate(value) != inspect.GEN_CREATED else "new"
        digest, shared_ids = hashlib.sha256(), self._shared_ids

        class Pickler(pickle.Pickler):
            def persistent_id(self, part: Any) -> str | None:
                if inspect.isroutine(part) or inspect.isclass(part):  # a local one has no pickle
                    return getattr(part, "__qualname__", "")
                return "" if id(part) in shared_ids or isinstance(part, _STATELESS) else None

        try:
            Pickler(SimpleNamespace(write=digest.update)).dump(value)
        except Exception:  # an open file, a lock or a connection, each with an error of its own
            return ""
        return digest.hexdigest()


class Restorer:
    """Gives a new learner the attributes that `Saver` found, in place where it has them.

    A part is only given room for its tensors, which `Learner.load_state_dict` then fills.
    """

    def __init__(self, learner: Any, saved: Mapping[str, Tensor]) -> None:
        self._learner, self._saved = learner, saved
        self._restored: dict[str, Any] = _shared(learner)
        # Two attributes may begin as one object and part later, so none is filled twice.
        self._taken = {_identity(value) for value in self._restored.values()}

    def run(self) -> dict[str, Tensor]:
        """Returns the tensors that are left to fill."""
        if LAYOUT not in self._saved:
            return self._of_an_older_run()
        try:
            layout = json.loads(bytes(self._saved[LAYOUT].numpy()))
            self._attributes(self._learner, layout, "")
        except _NotSavedError as error:
            raise ValueError(
                f"the learner's {error} could not be saved, so this resume would not be exact. "
                "Use tensors, numbers or containers of them, and create modules in __init__. If a "
                "resume does not need the attribute, list it in the class attribute `transient`"
            ) from None
        except (ValueError, TypeError, LookupError, AttributeError, RuntimeError):
            raise ValueError(f"the saved run's {LAYOUT!r} does not fit this learner") from None
        unwanted = tuple(f"{name}." for name in layout.keys() & _transient(self._learner))
        left = without_layout(self._saved).items()
        return {name: tensor for name, tensor in left if not name.startswith(unwanted)}

    def _of_an_older_run(self) -> dict[str, Tensor]:
        """It kept each attribute that was itself a part, even under a second name, and no more."""
        saved, found = dict(self._saved), Saver(self._learner, None)
        for name, value in vars(self._learner).items():
            if isinstance(value, Part):
                _make_room(value, self._under(name))
                if name not in found.parts:
                    saved = {key: saved[key] for key in saved if not key.startswith(f"{name}.")}
        for path in filter(lambda path: "." in path, found.parts):
            saved |= {f"{path}.{n}": t for n, t in _tensors_of(found.parts[path]).items()}
        return saved

    def _attributes(self, owner: Any, nodes: Mapping[str, Node], prefix: str) -> None:
        for name, node in nodes.items():
            if name not in _transient(owner):
                vars(owner)[name] = self._value(node, vars(owner).get(name), prefix + name)

    def _items(self, nodes: list[Node], own: Any, path: str) -> list[Any]:
        owns = dict(enumerate(own or ()))
        return [self._value(node, owns.get(n), f"{path}.{n}") for n, node in enumerate(nodes)]

    def _value(self, node: Node, own: Any, path: str) -> Any:
        """`own` is what the new learner has there, or None."""
        free: Any = None if _identity(own) in self._taken else own
        match node:
            case ["literal", value]:
                return value
            case ["same", first_path]:
                return self._restored[first_path]
            case ["tuple", items]:
                value = tuple(self._items(items, own if isinstance(own, tuple) else (), path))
            case ["array", kind, shape, is_scalar]:
                array = self._saved[_key(path)].numpy().view(kind).reshape(shape).copy()
                value = array[()] if is_scalar else array
                if _fits(free, value) and free.flags.writeable:
                    free[...], value = value, free
            case ["tensor", is_cpu]:
                device = "cpu" if is_cpu else self._learner.hardware.network_device
                value = self._saved[_key(path)].to(device, copy=True)
                if _fits(own, value) and torch.equal(own, value):
                    value = own
                elif _fits(free, value):  # in place, since an optimizer may hold it
                    free.detach().copy_(value)
                    value = free
            case ["batch"]:
                value = self._batch(path)
            case ["container", kind, most, items]:
                value = self._container(kind, most, items, free, path)
            case ["module", kind, training, learns]:
                value = free if type(free).__name__ == kind else self._copy_of_network(path, learns)
                if value.training != training:
                    value.train(training)
            case ["object", kind, attributes] if type(own).__name__ == kind:
                self._attributes(value := own, attributes, f"{path}.")
                _make_room(own, self._under(path))
            case ["generator", state] if type(own) in _GENERATORS:
                _GENERATORS[type(value := own)][1](own, self._value(state, None, f"{path}.state"))
            case ["stateless"] | ["as made"]:
                value = own
            case _:
                raise _NotSavedError(repr(path))
        self._restored[path] = value
        self._taken.add(_identity(value))
        return value

    def _container(
        self, kind: str, most: int | None, nodes: list[Node], own: Any, path: str
    ) -> Any:
        if not (_is_container(own) and type(own).__name__ == kind):
            if kind not in _CONTAINERS:
                raise _NotSavedError(repr(path))
            own = deque(maxlen=most) if kind == "deque" else _CONTAINERS[kind]()
        items = self._items(nodes, list(own.items() if isinstance(own, dict) else own), path)
        own.clear()
        if isinstance(own, dict):
            own.update(dict(items))
        else:
            (own.update if isinstance(own, set) else own.extend)(items)
        return own

    def _batch(self, path: str) -> Batch:
        rules, hardware = self._learner.rules, self._learner.hardware
        columns = self._under(_key(path))
        for name in columns.keys() & {"position", "next_position"}:
            if not are_sound(rules, columns[name].numpy().view(VIEW)):
                raise ValueError("kernels take positions on trust")
        device = hardware.network_device
        return record_of(rules, hardware, {n: c.to(device, copy=True) for n, c in columns.items()})

    def _copy_of_network(self, path: str, learns: bool) -> nn.Module:
        """Of the modules that a learner makes as it goes, only these can be made again."""
        network = self._learner.network
        if self._under(path).keys() != network.state_dict().keys():
            raise _NotSavedError(repr(path))
        twin = copy.deepcopy(network)
        return twin if learns else twin.requires_grad_(False)

    def _under(self, key: str) -> dict[str, Tensor]:
        names = [name for name in self._saved if name.startswith(f"{key}.")]
        return {name.removeprefix(f"{key}."): self._saved[name] for name in names}


class _NotSavedError(Exception):
    """With the path of the value."""


def without_layout(state: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """The tensors that `Restorer` leaves to be filled."""
    return {name: tensor for name, tensor in state.items() if name.partition(".")[0] != LAYOUT}


def _shared(learner: Any) -> dict[str, Any]:
    """What other attributes may refer to, though they do not own it."""
    network = learner.network
    pieces = *network.named_modules(), *network.named_parameters(), *network.named_buffers()
    names = "network", "_network", "optimizer", "env", "random", "config", "rules"
    own = {f"network.{name}": piece for name, piece in pieces} | {"self": learner}
    return own | {name: getattr(learner, name) for name in names}


def _identity(value: Any) -> int:
    """The same for tensors that share memory, as a module's weights and its `state_dict` do."""
    return value.untyped_storage().data_ptr() if isinstance(value, Tensor) else id(value)


def _transient(owner: Any) -> set[str]:
    return {name for kind in type(owner).__mro__ for name in vars(kind).get("transient", ())}


def _opens(value: Any) -> bool:
    """Whether its attributes are saved as a learner's are."""
    declares = hasattr(type(value), "transient") and not isinstance(value, nn.Module)
    return declares or isinstance(value, TreeSearch | LRScheduler)


def _is_container(value: Any) -> bool:
    return isinstance(value, tuple(_CONTAINERS.values()))


def _key(path: str) -> str:
    return f"{LAYOUT}.{path}"


def _fits(own: Any, saved: Any) -> bool:
    is_array = type(own) is type(saved) is np.ndarray or all(map(torch.is_tensor, (own, saved)))
    return is_array and (own.dtype, own.shape) == (saved.dtype, saved.shape)


def _tensors_of(part: Part) -> Mapping[str, Tensor]:
    if not isinstance(part, torch.optim.Optimizer):
        return part.state_dict()
    rates = [float(group["lr"]) for group in part.param_groups]
    return {"rates": torch.tensor(rates, dtype=torch.float64)} | {
        f"{number}.{name}": moment
        for number, moments in part.state_dict()["state"].items()
        for name, moment in moments.items()
        if isinstance(moment, Tensor)
    }


def _make_room(part: Any, saved: Mapping[str, Tensor]) -> None:
    """Before a restore, give a part the tensors that it makes only once it is used."""
    if isinstance(part, ReplayBuffer):
        part.make_room({name: saved[name] for name in saved if "." not in name})  # its own columns
    elif isinstance(part, torch.optim.Optimizer) and "rates" in saved:
        moments: dict[int, Any] = {}
        for key in saved.keys() - {"rates"}:
            number, _, name = key.partition(".")
            moments.setdefault(int(number), {})[name] = saved[key]
        groups = zip(part.state_dict()["param_groups"], saved["rates"].tolist(), strict=True)
        rated = [group | {"lr": rate} for group, rate in groups]
        part.load_state_dict({"state": moments, "param_groups": rated})
