"""The compiled engine: a Program becomes a table of calls, which one compiled loop walks."""
