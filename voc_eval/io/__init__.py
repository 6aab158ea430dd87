"""Files, archives, text, tables, JSON, XML and pictures: nothing here knows a box format."""
