"""Training a model on a table, and labelling other tables with it."""
