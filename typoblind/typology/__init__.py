"""Features of languages, from WALS and from users' tables."""
