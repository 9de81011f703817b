"""Reaches a cluster from the user's machine."""
