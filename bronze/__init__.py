"""What arrived: the landing store and its ledger, redaction, file import and the Runpod client."""
