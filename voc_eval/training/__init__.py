"""Validation inside a training loop.

    update: batches -> one plain record per image (state) -> gather across ranks -> scoring

Only the modules that are named after a framework import one.
"""
