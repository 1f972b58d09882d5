"""The methods that the thesis compares SMART with."""
