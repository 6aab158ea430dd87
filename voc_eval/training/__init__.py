"""Validation inside a training loop.

    update: batches -> one plain record per image (state) -> gather across ranks -> scoring

Only the `lightning`, `huggingface` and `torchmetrics` modules import a framework.
"""
