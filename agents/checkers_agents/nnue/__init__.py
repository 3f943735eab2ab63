"""The efficiently updatable neural network (NNUE), as an evaluation for the alpha-beta search."""
