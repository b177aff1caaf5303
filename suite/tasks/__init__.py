"""Per task: its batches and its quality metric. No framework."""
