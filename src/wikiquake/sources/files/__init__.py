"""Finding input files, opening them and decompressing them."""
