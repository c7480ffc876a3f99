"""The seeded shuffle that every backend reproduces: send items to random buckets, then shuffle each."""

import itertools

WORD = 2**64
BUCKET_SIZE = 2**15
MOST_BUCKETS = 2**16


def random_word(key: int, counter: int) -> int:
    """Output number `counter` of SplitMix64."""
    word = (key + counter * 0x9E3779B97F4A7C15) % WORD
    word = (word ^ (word >> 30)) * 0xBF58476D1CE4E5B9 % WORD
    word = (word ^ (word >> 27)) * 0x94D049BB133111EB % WORD
    return word ^ (word >> 31)


def bucket_of(key: int, position: int, n_buckets: int) -> int:
    """The bucket for a position, from 16 bits of a random word. `n_buckets` is a power of two."""
    counter, quarter = divmod(position, 4)
    return (random_word(key, counter) >> (16 * quarter)) % n_buckets


def fisher_yates(items: list[int], key: int, bucket: int) -> list[int]:
    """Shuffle one bucket. Each choice uses 32 random bits, by Lemire's multiply-and-reject method."""
    bucket_key = random_word(key, -1 - bucket)
    words = (random_word(bucket_key, counter) for counter in itertools.count())
    draws = (half for word in words for half in (word % 2**32, word >> 32))
    items = list(items)
    for here in range(1, len(items)):
        n_choices = here + 1
        product = next(draws) * n_choices
        while product % 2**32 < 2**32 % n_choices:  # this draw would favour some choices
            product = next(draws) * n_choices
        there = product >> 32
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
