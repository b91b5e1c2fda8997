"""The letter and the tables that go to a compliance desk or a court."""
