"""SMART+: members on different representations, joined by a learnt combiner."""
