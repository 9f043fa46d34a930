"""Contrasts over seeds, conditions and clusters. Nothing here knows what was measured."""
