"""From boxes to values, in three stages: rank, match, and count."""
