"""Going on from a state with other parameters.

The world is started twice more, with the old parameters and with the new. What differs between
those two starts replaces its stored value, unless the run has altered or used it since.
"""
