"""Telling whether a later table is like the one that a model was fitted on."""
