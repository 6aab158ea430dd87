"""The tasks beside detection: classification, segmentation, and submitting to a benchmark."""
