"""Reading and making attack sets and label tables: by editing photos, by matching real ones, and by filtering."""
