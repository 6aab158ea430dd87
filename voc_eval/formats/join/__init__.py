"""Matching the two sides' images, classes and sizes."""
