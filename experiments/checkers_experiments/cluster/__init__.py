"""Jobs on local processes or on a Dask cluster. Either way, each runs in a `Worker` process."""

from checkers_experiments.cluster.pools import Pool, open_pool
from checkers_experiments.cluster.threads import torch_threads
from checkers_experiments.cluster.worker import Failure

__all__ = ["Failure", "Pool", "open_pool", "torch_threads"]
