"""Results at rest. The only importer of MLflow."""
