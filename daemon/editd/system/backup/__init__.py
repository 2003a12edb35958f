"""Compares a workspace's files with their copies in the history store. Everything here blocks."""
