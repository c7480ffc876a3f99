/* A uniform shuffle in three passes: count, scatter to random buckets, shuffle each bucket in cache.
 * Every random number is a hash of the key and a position, as in fastclust.reference.shuffle. */

/* The list in which each vertex appears as often as its degree. first_stub ends with its length. */
typedef struct {
    const int64_t *degrees, *first_vertex, *first_stub;
    ptrdiff_t n_bins;
} fc_stubs;

static inline int64_t fc_get(fc_output array, int64_t index) {
    return array.is_wide ? ((int64_t *)array.items)[index] : ((int32_t *)array.items)[index];
}

static inline void fc_set(fc_output array, int64_t index, int64_t value) {
    if (array.is_wide) ((int64_t *)array.items)[index] = value;
    else ((int32_t *)array.items)[index] = (int32_t)value;
}

/* Output number `counter` of SplitMix64. */
static inline uint64_t fc_random_word(uint64_t key, uint64_t counter) {
    uint64_t word = key + counter * 0x9E3779B97F4A7C15u;
    word = (word ^ (word >> 30)) * 0xBF58476D1CE4E5B9u;
    word = (word ^ (word >> 27)) * 0x94D049BB133111EBu;
    return word ^ (word >> 31);
}

/* `start` is a multiple of 4, and n_buckets a power of two. One word picks four buckets. */
static inline void fc_count_buckets(uint64_t key, int64_t start, int64_t stop, int64_t *counts,
                                    ptrdiff_t n_buckets) {
    for (int64_t position = start; position < stop; position += 4) {
        uint64_t word = fc_random_word(key, position / 4);
        FC_UNROLL
        for (int quarter = 0; quarter < 4; quarter++)
            counts[(word >> (16 * quarter)) & (n_buckets - 1)] += position + quarter < stop;
    }
}

/* Write each stub's vertex at its bucket's cursor, and advance the cursor.
 * Unless names.items is NULL, names[vertex] is written instead. */
static inline void fc_scatter_stubs(fc_stubs stubs, fc_output names, uint64_t key, int64_t start,
                                    int64_t stop, int64_t *cursors, ptrdiff_t n_buckets, fc_output out) {
    uint64_t word = 0;
    for (ptrdiff_t bin = 0; bin < stubs.n_bins; bin++) {
        const int64_t first = stubs.first_stub[bin], degree = stubs.degrees[bin];
        const int64_t begin = start > first ? start : first, end = fc_min(stop, stubs.first_stub[bin + 1]);
        if (begin >= end) continue;
        int64_t vertex = stubs.first_vertex[bin] + (begin - first) / degree,
                left = degree - (begin - first) % degree;
        for (int64_t position = begin; position < end; position++, word >>= 16) {
            if (position % 4 == 0) word = fc_random_word(key, (uint64_t)position / 4);
            int64_t cursor = cursors[word & (n_buckets - 1)]++;
            fc_set(out, cursor, names.items ? fc_get(names, vertex) : vertex);
            __builtin_prefetch((void *)((uintptr_t)out.items + (cursor << (2 + out.is_wide)) + 64));
            if (--left == 0) vertex++, left = degree;
        }
    }
}

/* Fisher-Yates within each bucket, with Lemire's unbiased draws. */
static inline void fc_shuffle_buckets(uint64_t key, const int64_t *offsets, int64_t start, int64_t stop,
                                      fc_output out) {
    for (int64_t bucket = start; bucket < stop; bucket++) {
        const uint64_t stream = fc_random_word(key, ~(uint64_t)bucket),
                       size = offsets[bucket + 1] - offsets[bucket];
        const int64_t first = offsets[bucket];
        for (uint64_t n_placed = 1, counter = 0; n_placed < size; counter++) {
            uint64_t word = fc_random_word(stream, counter);
            FC_UNROLL
            for (int half = 0; half < 2; half++) {
                uint64_t n_choices = n_placed + 1, product = (uint32_t)(word >> (32 * half)) * n_choices,
                         low = (uint32_t)product;
                if (n_placed == size || (low < n_choices && low < (UINT64_C(1) << 32) % n_choices)) continue;
                int64_t here = first + n_placed++, there = first + (product >> 32), moved = fc_get(out, here);
                fc_set(out, here, fc_get(out, there)), fc_set(out, there, moved);
            }
        }
    }
}

/* Write all the stubs, shuffled or in order. */
static inline int fc_list_stubs(fc_stubs stubs, fc_output names, uint64_t key, int shuffled, fc_output out) {
    const int64_t size = stubs.first_stub[stubs.n_bins];
    ptrdiff_t n_buckets = 1;
    while (shuffled && (n_buckets << 15) < size && n_buckets < (1 << 16)) n_buckets *= 2;
    int64_t *offsets = (int64_t *)calloc(2 * n_buckets + 1, sizeof(int64_t));
    if (!offsets) return FASTCLUST_NO_MEMORY;
    int64_t *cursors = offsets + n_buckets + 1;
    fc_count_buckets(key, 0, size, offsets + 1, n_buckets);
    for (ptrdiff_t bucket = 0; bucket < n_buckets; bucket++)
        offsets[bucket + 1] += cursors[bucket] = offsets[bucket];
    fc_scatter_stubs(stubs, names, key, 0, size, cursors, n_buckets, out);
    if (shuffled) fc_shuffle_buckets(key, offsets, 0, n_buckets, out);
    free(offsets);
    return FASTCLUST_OK;
}

static inline int fastclust_power_law_edges(const int64_t *degrees, const int64_t *counts, ptrdiff_t n_bins,
                                            int permute, const uint64_t keys[4], int32_t *source,
                                            int32_t *target, int64_t n_edges) {
    if (n_bins < 0 || permute < 0 || permute > 3) return FASTCLUST_BAD_ARGUMENT;
    int64_t *first_vertex = (int64_t *)calloc(2 * n_bins + 2, sizeof(int64_t));
    if (!first_vertex) return FASTCLUST_NO_MEMORY;
    int64_t *first_stub = first_vertex + n_bins + 1;
    int status = FASTCLUST_OK;
    for (ptrdiff_t bin = 0; !status && bin < n_bins; bin++) {
        if (degrees[bin] < 0 || counts[bin] < 0 || counts[bin] > INT32_MAX - first_vertex[bin] ||
            (counts[bin] && degrees[bin] > (n_edges - first_stub[bin]) / counts[bin])) {
            status = FASTCLUST_BAD_ARGUMENT;
        } else {
            first_vertex[bin + 1] = first_vertex[bin] + counts[bin];
            first_stub[bin + 1] = first_stub[bin] + counts[bin] * degrees[bin];
        }
    }
    if (!status && first_stub[n_bins] != n_edges) status = FASTCLUST_BAD_ARGUMENT;

    const int64_t one = 1, extent[2] = {0, first_vertex[n_bins]};
    const fc_stubs stubs = {degrees, first_vertex, first_stub, n_bins}, vertices = {&one, extent, extent, 1};
    fc_output names = {NULL, 0}, no_names = {NULL, 0};
    if (!status && permute & FASTCLUST_PERMUTE_VERTICES &&
        !(names.items = fc_allocate(extent[1], sizeof(int32_t))))
        status = FASTCLUST_NO_MEMORY;
    for (int end = 0; !status && end < 2; end++) {
        fc_output out = {end ? target : source, 0};
        if (names.items) status = fc_list_stubs(vertices, no_names, keys[2 * end], 1, names);
        if (!status)
            status = fc_list_stubs(stubs, names, keys[2 * end + 1], permute & FASTCLUST_PERMUTE_EDGES, out);
    }
    free(first_vertex), free(names.items);
    return status;
}
