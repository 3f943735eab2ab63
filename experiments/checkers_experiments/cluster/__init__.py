"""Jobs on local processes or on a Dask cluster. Either way, each runs in a `Worker` process."""

from checkers_experiments.cluster.pools import Pool, open_pool
from checkers_experiments.cluster.worker import Failure, Job

__all__ = ["Failure", "Job", "Pool", "open_pool"]
