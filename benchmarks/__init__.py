"""Side-by-side timings; the manual has the commands, and results/ their figures."""
