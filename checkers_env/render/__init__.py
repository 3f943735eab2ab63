"""Boards as text and as pictures. Only `image` and `sprites` load Pillow."""
