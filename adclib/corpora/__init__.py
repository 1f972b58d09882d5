"""Labelled texts: the named benchmark corpora and readers for your own."""
