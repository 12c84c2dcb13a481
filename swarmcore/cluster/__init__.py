"""One run over the ranks of an MPI job."""
