"""What a long-running program needs: devices, memory, settings and users' code."""
