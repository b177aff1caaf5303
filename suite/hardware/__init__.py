"""What this machine has, and whether it is what was asked for."""
