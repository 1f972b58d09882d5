"""From a file to one DataFrame, and back."""
