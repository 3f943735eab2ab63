"""What a long-running program needs: devices, memory, clocks, settings and users' code."""
