"""What a word's spelling and its pretrained vector say about its vector in this corpus."""
