"""Settings, plugin lookup, runs, studies and their folders."""
