"""Running work over folds: in parallel, cached and resumable."""
