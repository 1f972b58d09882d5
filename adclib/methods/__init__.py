"""The classifiers. Each reads like its description; `fast` holds what speeds them up."""
