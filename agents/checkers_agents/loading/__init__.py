"""From a name to an agent or a player. It stands above the learners, which define their players."""
