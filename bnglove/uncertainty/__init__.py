"""The noise of each word, and the draws and intervals that come from it."""
