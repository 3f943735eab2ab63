"""Policy/value networks: their inputs, their files, and the agent that plays with one."""
