"""MLflow as a view of the record. No other package imports MLflow."""
