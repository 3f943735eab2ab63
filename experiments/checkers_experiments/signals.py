"""The signals by which a scheduler asks a job to save itself and stop."""

import signal

# SIGUSR1 is the usual warning before preemption. Windows does not have it.
STOP_SIGNALS = tuple(number for number in signal.Signals if number.name in ("SIGTERM", "SIGUSR1"))
