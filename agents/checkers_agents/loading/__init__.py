"""Loading agents by name. This layer imports the learners, which define their own players."""
