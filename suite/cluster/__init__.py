"""Ray and Slurm, which find each trial its machines. The only importers of either."""
