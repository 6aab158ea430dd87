"""From what a user names to two data sets that can be scored. `load` has the steps, in order."""
