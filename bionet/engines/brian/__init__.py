"""The Brian2 engine, and the export of a network as ordinary Brian2 objects."""
