"""Compares the stdlib models with reference outputs of their authors' code."""
