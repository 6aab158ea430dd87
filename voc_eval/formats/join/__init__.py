"""Matching images, classes and sizes. This is the only stage that sees both sides."""
