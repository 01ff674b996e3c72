"""Moves on a binary matrix under the Indian buffet process, for any likelihood."""
