"""Where games live and kernels run."""
