"""The senses of words: how they are found, their shares, and their use in new text."""
