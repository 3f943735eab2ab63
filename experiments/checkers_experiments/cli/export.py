"""`checkers export`: write a network as an ONNX model."""

import logging
import warnings
from pathlib import Path
from typing import Annotated

import tyro

from checkers_agents.players.spec import AgentSpec
from checkers_env import get_rules, variant_name
from checkers_experiments.cli.arguments import command_options, read_options
from checkers_experiments.outputs import Output
from checkers_experiments.user_text import printable


@command_options
class Options:
    """Export a network as an ONNX model that accepts any batch size.

    This needs the onnx extra. The model is checked with ONNX Runtime before it is written.
    """

    source: Annotated[str, tyro.conf.Positional, tyro.conf.arg(metavar="SOURCE")]
    """A run folder, a checkpoint, pretrained or champion. For a network of your own, also name its
    file, as in runs/a:network=net.py."""
    out: Annotated[Path, tyro.conf.arg(metavar="FILE.onnx")]
    """The file to write."""
    variant: str | None = None
    """The rule set whose pretrained or champion network is exported. By default it is american. A
    checkpoint has its own."""
    overwrite: bool = False
    """Allow --out to replace an existing file."""


def main(arguments: list[str]) -> None:
    options = read_options(Options, "export", arguments)
    from checkers_agents import load_network  # these load torch, which --help does not need
    from checkers_agents.networks.export import to_onnx

    spec = AgentSpec.parse(options.source)
    # The name that plays a run serves here too, though a learner's player is not exported.
    if others := sorted(spec.options.keys() - {"network", "learner"}):
        raise ValueError(f"an export holds only the network, so it takes no option {others[0]}")
    output = Output(options.out, options.overwrite, spec.inputs)
    file = str(spec.options["network"]) if "network" in spec.options else None
    network, _ = load_network(spec.base, file, variant=options.variant or "american")
    variant = variant_name(network.rules)
    if options.variant and get_rules(options.variant) != network.rules:
        raise ValueError(f"{spec.base} was trained for {variant}, and not for {options.variant}")
    # The exporter warns of its own internals, and of packages such as torchvision that it misses.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        model = to_onnx(network)
    with output.replacing() as draft:
        draft.write(model.data)
    print(printable(f"Wrote {options.out}: a network for {variant}"))
    print(printable(f"Inputs: {', '.join(model.inputs)}. Outputs: {', '.join(model.outputs)}."))
    print(f"On new positions ONNX Runtime differs from torch by at most {model.largest_error:.1e}.")
