"""What every process shares: the spec, events and results. Standard library only."""
