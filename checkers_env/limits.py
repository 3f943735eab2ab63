"""The largest sizes that the environments accept. Settings read them without importing Numba."""

MAX_GAMES = 2**22
MAX_RANDOM_PLIES = 1000
MAX_THREADS = 1024
