"""A search on rows of data. `setup.prepare` builds one."""
