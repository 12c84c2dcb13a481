"""Floors above each other, and the stairs between them."""
