"""Who stole from whom, by the transfers of one transaction."""
