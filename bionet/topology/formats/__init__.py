"""One module a file format. Each reads bytes into node-link data, and writes that as text."""
