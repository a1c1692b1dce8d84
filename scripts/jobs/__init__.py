"""The jobs of compare.py. Each takes a Harness and yields Results."""
