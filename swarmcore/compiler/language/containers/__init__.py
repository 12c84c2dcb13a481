"""Python's lists, dicts and iterators, and NumPy's arrays."""
