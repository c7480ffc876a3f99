"""The seeded shuffle that every backend reproduces: deal items to random buckets, then shuffle each."""

import itertools

WORD = 2**64
BUCKET_SIZE = 2**15
MOST_BUCKETS = 2**16


def random_word(key: int, counter: int) -> int:
    """Output number `counter` of SplitMix64."""
    word = (key + counter * 0x9E3779B97F4A7C15) % WORD
    word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9 % WORD
    word = (word ^ word >> 27) * 0x94D049BB133111EB % WORD
    return word ^ word >> 31


def bucket_of(key: int, position: int, n_buckets: int) -> int:
    """Each quarter of a word serves one position. `n_buckets` is a power of two."""
    return (random_word(key, position // 4) >> 16 * (position % 4)) % n_buckets


def fisher_yates(items: list[int], key: int, bucket: int) -> list[int]:
    """Shuffle one bucket. A draw that would favour some choices is rejected."""
    stream, items = random_word(key, -1 - bucket), list(items)
    draws = (
        random_word(stream, counter) >> shift & 2**32 - 1
        for counter in itertools.count()
        for shift in (0, 32)
    )
    for here in range(1, len(items)):
        n_choices = here + 1
        products = (draw * n_choices for draw in draws)
        there = next(product for product in products if product % 2**32 >= 2**32 % n_choices) >> 32
        items[here], items[there] = items[there], items[here]
    return items


def shuffled(items: list[int], key: int) -> list[int]:
    """A uniformly random order of `items`."""
    n_buckets = 1
    while n_buckets * BUCKET_SIZE < len(items) and n_buckets < MOST_BUCKETS:
        n_buckets *= 2
    buckets: list[list[int]] = [[] for _ in range(n_buckets)]
    for position, item in enumerate(items):
        buckets[bucket_of(key, position, n_buckets)].append(item)
    return [item for number, bucket in enumerate(buckets) for item in fisher_yates(bucket, key, number)]
