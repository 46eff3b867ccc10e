"""The machine, its MPI libraries, launchers and scheduler, and the program built for each."""
