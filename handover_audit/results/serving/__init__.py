"""The serving diagnosis: what a server does with a prompt that is too long for it."""
