"""Starting an MPI job, and taking part in one. Only a rank imports mpi4py."""
