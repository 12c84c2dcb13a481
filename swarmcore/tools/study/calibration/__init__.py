"""Fitting parameters to observed series, or to a loss of the user's own."""
