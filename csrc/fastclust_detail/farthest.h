/* The farthest pair between two ranges of rows. A float tile bounds half of every squared distance from
 * above. The record is the largest squared distance so far. Only a pair that may reach it is measured. */

/* Make this pair the record if it is farther apart, or equally far with lower row numbers. NaN wins. */
FC_FUNCTION void FC_FOR_ISA(fc_update_record)(const FC_REAL *X, ptrdiff_t n_features, int64_t a, int64_t b,
                                              double *record, int64_t pair[2]) {
    int64_t i = a < b ? a : b, j = a < b ? b : a;
    double squared = FC_TYPED(fc_row_to_row)(X + i * n_features, X + j * n_features, n_features);
    int is_lower = i < pair[0] || (i == pair[0] && j < pair[1]);
    if (squared > *record || (squared == *record && is_lower) || squared != squared)
        *record = squared, pair[0] = i, pair[1] = j;
}

/* Update `record` and `pair` from the pairs of order[start:stop] and order[begin:end], as `block` gives them.
 * A bad value leaves a record that is not finite. */
FC_FUNCTION int FC_FOR_ISA(fc_farthest)(const FC_REAL *X, ptrdiff_t n_features, const int64_t *order,
                                        const int64_t block[4], double *record, int64_t pair[2]) {
    enum { N = FC_COUNT(float), LANES = 2 * N };
    const int64_t start = block[0], stop = block[1], begin = block[2], end = block[3];
    const FC_REAL *anchor = X + order[start] * n_features;
    /* The farthest row from any one row is at least half the diameter away, so that distance sets the scale.
     */
    if (*record == 0)
        for (int64_t position = start; position < end; position++)
            if (!(FC_FOR_ISA(fc_distance_to_row)(anchor, X + order[position] * n_features, n_features) <
                  0.999 * *record))
                FC_FOR_ISA(fc_update_record)(X, n_features, order[start], order[position], record, pair);
    if (!(*record > 0 && *record < INFINITY)) return FASTCLUST_OK;

    const ptrdiff_t n_panels = (stop - start + LANES - 1) / LANES;
    const double scale = fc_scale_for(*record), half = (1 + fc_screen_error(n_features)) / 2;
    fc_floats *panels = (fc_floats *)fc_allocate(n_panels * 2 * (n_features + 1), FC_BYTES);
    double *origin = (double *)fc_allocate(n_features, sizeof(double) + FC_ROWS * sizeof(float));
    if (!panels || !origin) return free(panels), free(origin), FASTCLUST_NO_MEMORY;
    fc_floats *norms = panels + n_panels * 2 * n_features, products[2 * FC_ROWS];
    float *shifted = (float *)(origin + n_features), half_norms[FC_ROWS];

    for (ptrdiff_t f = 0; f < n_features; f++) origin[f] = anchor[f];
    for (ptrdiff_t panel = 0; panel < n_panels; panel++) {
        const FC_REAL *rows[LANES];
        for (int lane = 0; lane < LANES; lane++)
            rows[lane] = X + order[fc_min(start + panel * LANES + lane, stop - 1)] * n_features;
        FC_FOR_ISA(fc_pack)(rows, n_features, origin, scale, panels + panel * 2 * n_features,
                            norms + 2 * panel);
        norms[2 * panel] *= (float)half, norms[2 * panel + 1] *= (float)half;
    }
    for (int64_t first = begin; first < end; first += FC_ROWS) {
        for (int row = 0; row < FC_ROWS; row++) {
            const FC_REAL *x = X + order[fc_min(first + row, end - 1)] * n_features;
            double norm = FC_FOR_ISA(fc_distance_to_row)(x, anchor, n_features) * scale * scale;
            for (ptrdiff_t f = 0; f < n_features; f++)
                shifted[row * n_features + f] = (float)((x[f] - anchor[f]) * (FC_REAL)scale);
            half_norms[row] = norm < FC_OVERFLOW ? (float)(norm * half) + FC_UNDERFLOW : INFINITY;
        }
        for (ptrdiff_t panel = 0; panel < fc_min(n_panels, (first + FC_ROWS - 1 - start) / LANES + 1);
             panel++) {
            FC_FOR_ISA(fc_screen_tile)(panels + panel * 2 * n_features, shifted, n_features, products);
            const float needed = (float)(*record * scale * scale / 2);
            fc_ints all_below = ~(fc_ints){0};
            FC_UNROLL
            for (int s = 0; s < 2 * FC_ROWS; s++) {
                products[s] = norms[2 * panel + s % 2] + half_norms[s / 2] - products[s];
                all_below &= products[s] < needed;
            }
            for (int s = 0; FC_MASK(~all_below) && s < 2 * FC_ROWS; s++)
                for (uint32_t rivals = FC_MASK(~(products[s] < needed)); rivals; rivals &= rivals - 1) {
                    int64_t position = start + panel * LANES + s % 2 * N + __builtin_ctz(rivals),
                            other = first + s / 2;
                    if (position < stop && position < other && other < end)
                        FC_FOR_ISA(fc_update_record)(X, n_features, order[position], order[other], record,
                                                     pair);
                }
        }
    }
    free(panels), free(origin);
    return FASTCLUST_OK;
}
