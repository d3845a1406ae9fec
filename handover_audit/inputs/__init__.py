"""Readers of files as people save them."""
