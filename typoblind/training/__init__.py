"""One run: its loop and its evaluation. Needs neither Ray nor MLflow."""
