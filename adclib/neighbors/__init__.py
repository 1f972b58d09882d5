"""Exact cosine nearest neighbours on the CPU or a GPU."""
