"""The clock and event queue, keyed random numbers, exact sums and the thread pool."""
