"""The parts of a state that grow with the run, of which each rank handles only its share."""
