"""Threads, a launcher's processes, and progress."""
