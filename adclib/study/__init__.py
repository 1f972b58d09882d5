"""What the chapters call: parameters, cached folds, tables and plots."""
