"""Running the chapters without a person: the runner and its report."""
