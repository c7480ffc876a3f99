"""Verifying, timing and warming up an installation."""
