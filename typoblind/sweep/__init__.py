"""From settings to trials on Ray. No other package imports Ray."""
