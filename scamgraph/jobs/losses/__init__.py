"""`losses`: from a wallet's own address to what was stolen from it."""
