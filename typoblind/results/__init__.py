"""The stored record of a sweep's runs."""
