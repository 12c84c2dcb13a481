"""A third party's package, which the tests build and install."""
