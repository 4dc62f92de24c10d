"""Generated text in which each line has a topic, and whether vectors find the topics."""

import itertools
import string

import numpy as np

N_WORDS, N_TOPICS = 400_000, 64  # a word's topic is its rank modulo the number of topics
KNEE = 30_000  # as in real text, chances fall as 1 / rank and then as 1 / rank²
FUNCTION_WORDS, ON_TOPIC = 320, 0.6  # any other token is moved to its line's topic this often
TOKENS_A_LINE, LINES_AT_ONCE = 1000, 1000
SPELLINGS = ["".join(each) for each in itertools.product(string.ascii_lowercase, repeat=4)]


def write(path, n_tokens, seed):
    words = np.array([word + " " for word in SPELLINGS[:N_WORDS]], "S5")
    head, tail = np.log(KNEE), 1 - KNEE / (N_WORDS + 1)
    rng, n_lines = np.random.default_rng(seed), n_tokens // TOKENS_A_LINE
    with path.open("wb") as stream:
        for start in range(0, n_lines, LINES_AT_ONCE):
            shape = min(LINES_AT_ONCE, n_lines - start), TOKENS_A_LINE
            levels = rng.random(shape) * (head + tail)
            ranks = np.where(levels < head, np.exp(levels), KNEE / (1 + head - levels))
            ranks = np.minimum(ranks.astype(np.int32), N_WORDS) - 1
            topical = ranks - ranks % N_TOPICS + rng.integers(N_TOPICS, size=(len(ranks), 1))
            is_moved = (ranks >= FUNCTION_WORDS) & (rng.random(shape, np.float32) < ON_TOPIC)
            text = words[np.where(is_moved, topical, ranks)].view(np.uint8)
            text[:, -1] = ord("\n")
            stream.write(text.data)
    return path


def share_with_own_topic(embedding):
    """Of about 1,000 words that have a topic, the share whose nearest word has the same one."""
    ranks = {word: rank for rank, word in enumerate(SPELLINGS)}
    topical = sorted(word for word in embedding.words if ranks[word] >= FUNCTION_WORDS)
    sample = topical[:: 1 + len(topical) // 1000]
    nearest = [found[0][0] for found in embedding.most_similar_batch(sample, topn=1)]
    gaps = [ranks[a] - ranks[b] for a, b in zip(sample, nearest, strict=True)]
    return np.mean(np.mod(gaps, N_TOPICS) == 0)
