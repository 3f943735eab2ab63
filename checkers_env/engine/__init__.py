"""The rules, written once as small compiled functions over 64-bit boards.

Nothing here allocates, recurses or checks its input, so the same source runs in CPU loops and in
CUDA threads. Positions are always seen from the mover's side, who plays up the board.
"""
