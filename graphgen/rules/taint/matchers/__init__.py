"""The rules that say which of an address's transfers were given for which, one in each module."""
