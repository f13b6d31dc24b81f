"""Facts, their evidence and their history, and the guards that stand before them."""
