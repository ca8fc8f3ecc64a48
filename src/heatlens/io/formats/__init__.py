"""One module for each format. `heatlens.io.catalogue` says how each is recognised, and imports only the one in use."""
