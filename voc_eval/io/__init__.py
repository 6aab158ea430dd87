"""Files, archives, text, tables, JSON, XML and images: nothing here knows a box format."""
