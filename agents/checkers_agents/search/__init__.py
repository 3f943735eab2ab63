"""Monte Carlo tree search (MCTS), guided by any evaluator: leaves go out, evaluations come in."""
