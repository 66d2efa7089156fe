"""Reading tables as people save them, and rows as people send them."""
