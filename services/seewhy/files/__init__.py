"""Images and tables as people save them."""
