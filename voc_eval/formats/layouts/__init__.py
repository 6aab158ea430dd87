"""How data sets lie in folders: which files and images are meant, and the lists beside them."""
