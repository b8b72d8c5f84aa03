"""The routines of the ordering chapter. Each works out its launch once for a form."""
