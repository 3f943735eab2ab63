"""Boards as text, SVG, PNG and GIF. `image`, `picture` and `animation` load Pillow."""
