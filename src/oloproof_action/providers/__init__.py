"""What calls to systems and to judges share: HTTP, the budget, pricing and redaction."""
