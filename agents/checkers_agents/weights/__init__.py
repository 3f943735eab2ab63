"""Where weights are found, what is known of them, and which rules they may play."""
