"""Find credentials, contact details and other text that a model must not see."""
