"""Findings, their intervals, and the verdict."""
