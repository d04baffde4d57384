"""Teaching the anatomy network from registered heads, deformed and disguised."""
