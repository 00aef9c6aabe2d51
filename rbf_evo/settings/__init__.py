"""What shapes a search: the config, and operators as its values."""
