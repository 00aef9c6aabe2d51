"""After the search: the committee and its student, the trend past the rows, uncertainty and the account."""
