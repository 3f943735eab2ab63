"""Checkers for language models: the prompt, the reader of replies, and a turn with its retries."""
