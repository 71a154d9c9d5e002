"""Covering regions in pictures and videos, and keeping the folders that this writes."""
