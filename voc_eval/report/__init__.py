"""Results as tables, files and plots. Users' text stays text in every one of them."""
