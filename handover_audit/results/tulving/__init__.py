"""What the Tulving-Watkins trials say about the memory trace."""
