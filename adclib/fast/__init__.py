"""Shared searches and compiled loops, tested to answer as the plain way does."""
