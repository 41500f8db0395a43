"""The built-in encodings. Their sources are in the top-level `encodings/` folder."""
