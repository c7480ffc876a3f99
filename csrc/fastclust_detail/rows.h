/* Scalar work on rows of FC_REAL. */

/* The deciding distance: the squared differences, added in feature order, in double.
 * `volatile` prevents fused multiply-adds, whatever the compiler's flags. */
#define FC_DEFINE_DECIDING(name, other_type)                                                                 \
    static inline double FC_TYPED(name)(const FC_REAL *x, const other_type *y, ptrdiff_t count) {            \
        double squared = 0;                                                                                  \
        for (ptrdiff_t f = 0; f < count; f++) {                                                              \
            volatile double term = ((double)x[f] - y[f]) * ((double)x[f] - y[f]);                            \
            squared += term;                                                                                 \
        }                                                                                                    \
        return squared;                                                                                      \
    }                                                                                                        \
    static inline int FC_TYPED(name##_equal)(const FC_REAL *x, const other_type *y, ptrdiff_t count) {       \
        for (ptrdiff_t f = 0; f < count; f++)                                                                \
            if (x[f] != y[f]) return 0;                                                                      \
        return 1;                                                                                            \
    }
FC_DEFINE_DECIDING(fc_row_to_row, FC_REAL)
FC_DEFINE_DECIDING(fc_row_to_center, double)
#undef FC_DEFINE_DECIDING

/* The same terms in eight running sums, which start from the last features and are folded in halves. */
static inline double FC_TYPED(fc_sum_by_octets)(const FC_REAL *x, const double *y, ptrdiff_t count) {
    const ptrdiff_t tail = (count - 1) / 8 * 8;
    double sums[8] = {0};
    for (ptrdiff_t step = 0; step < count; step++) {
        const ptrdiff_t f = (tail + step) % count;
        volatile double term = ((double)x[f] - y[f]) * ((double)x[f] - y[f]);
        sums[f % 8] += term;
    }
    return ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]));
}

static inline double FC_TYPED(fc_squared_length)(const FC_REAL *x, ptrdiff_t n_features, double scale) {
    double squared = 0;
    for (ptrdiff_t f = 0; f < n_features; f++) {
        volatile double term = (x[f] * scale) * (x[f] * scale);
        squared += term;
    }
    return squared;
}

/* Divide each row by its length, in double. Zero rows stay zero, and bad rows get a NaN. */
static inline void FC_TYPED(fc_unit_rows)(const FC_REAL *X, ptrdiff_t n_rows, ptrdiff_t n_features,
                                          fc_output out, uint8_t *is_zero) {
    for (ptrdiff_t i = 0; i < n_rows; i++) {
        const FC_REAL *x = X + i * n_features;
        double scale = 1, squared = FC_TYPED(fc_squared_length)(x, n_features, 1);
        if (!(squared > 1e-200 && squared < 1e200)) { /* scaling by a power of two changes no digit */
            scale = squared < 1 ? 0x1p600 : 0x1p-600;
            squared = FC_TYPED(fc_squared_length)(x, n_features, scale);
        }
        double length = squared == 0 ? 1 : sqrt(squared);
        is_zero[i] = squared == 0;
        for (ptrdiff_t f = 0; f < n_features; f++) fc_write(out, i * n_features + f, x[f] * scale / length);
    }
}

/* Set `origin` to the mean of a sample of rows without outliers, and return their mean squared distance.
 * `origin` has room for 2 * n_features. A poor origin costs time, never correctness. */
static inline double FC_TYPED(fc_find_origin)(const FC_REAL *X, ptrdiff_t n_rows, ptrdiff_t n_features,
                                              double *origin) {
    double *sums = origin + n_features, limit = INFINITY, spread = 0;
    for (ptrdiff_t f = 0; f < n_features; f++) origin[f] = X[f];
    for (int round = 0; round < 3; round++) { /* each drops the rows that were far from the last mean */
        double count = 0;
        memset(sums, 0, n_features * sizeof *sums);
        spread = 0;
        for (ptrdiff_t i = 0; i < n_rows; i += 1 + n_rows / 64) {
            double squared = FC_TYPED(fc_row_to_center)(X + i * n_features, origin, n_features);
            if (!(squared <= limit)) continue;
            count++, spread += squared;
            for (ptrdiff_t f = 0; f < n_features; f++) sums[f] += X[i * n_features + f] - origin[f];
        }
        for (ptrdiff_t f = 0; f < n_features; f++) origin[f] += sums[f] / fmax(count, 1);
        spread /= fmax(count, 1), limit = 2 * spread;
    }
    return spread;
}

/* Copy a block above the diagonal to its place below, eight rows at a time. */
static inline void FC_TYPED(fc_mirror_block)(FC_REAL *matrix, ptrdiff_t size, ptrdiff_t top, ptrdiff_t bottom,
                                             ptrdiff_t left, ptrdiff_t right) {
    for (ptrdiff_t first = left; first < right; first += 8)
        for (ptrdiff_t start = top; start < bottom; start += 8)
            for (ptrdiff_t j = first; j < fc_min(first + 8, right); j++)
                for (ptrdiff_t i = start; i < fc_min(start + 8, bottom); i++)
                    matrix[j * size + i] = matrix[i * size + j];
}
