/* A block of the distance matrix. Sums come from the tile; an entry that may have cancelled, overflowed
 * or underflowed is measured again in double. */

/* Finish one register of sums, for row i and the columns from j that lie in [lowest, right). */
FC_FUNCTION int FC_OWN(fc_finish)(const FC_REAL *x, const FC_REAL *Y, ptrdiff_t n_features,
                                  const fc_matrix_plan *plan, fc_reals squared, fc_reals norms, ptrdiff_t j,
                                  ptrdiff_t lowest, ptrdiff_t right, fc_output out, int64_t origin) {
    enum { N = FC_COUNT(FC_REAL), BITS = sizeof(FC_REAL) / 4 };
    fc_reals floor = FC_SPLAT(fc_reals, (FC_REAL)plan->floor);
    if (plan->by_products)
        squared = norms - (squared + squared), floor += norms * (FC_REAL)plan->cancellation;
    FC_REAL ceiling = (FC_REAL)(plan->form == FASTCLUST_HALF_SQUARED ? 4 : plan->ceiling);
    uint32_t doubtful = FC_MASK(~((squared > floor) & (squared < ceiling)));
    fc_reals values = squared;
    if (plan->form == FASTCLUST_EUCLIDEAN) values = FC_SQRT(squared);
    if (plan->form == FASTCLUST_HALF_SQUARED) values *= (FC_REAL)0.5;
    if (!doubtful && lowest <= j && j + N <= right && out.is_wide == (sizeof(FC_REAL) == 8)) {
        *(fc_reals *)((FC_REAL *)out.items + (origin + j)) = values;
        return 1;
    }
    for (ptrdiff_t column = j < lowest ? lowest : j; column < fc_min(j + N, right); column++) {
        double value = values[column - j];
        if (doubtful >> BITS * (column - j) & 1) {
            const FC_REAL *y = Y + column * n_features;
            double exact = FC_OWN(fc_distance_to_row)(x, y, n_features);
            int is_equal = exact == 0 && FC_TYPED(fc_row_to_row_equal)(x, y, n_features);
            if (!fc_is_faithful(exact, plan->form, out.is_wide, is_equal)) return 0;
            value = fc_in_form(exact, plan->form);
        }
        fc_write(out, origin + column, value);
    }
    return 1;
}

/* The distances of rows top to bottom of X, to rows left to right of Y, which has n_columns. */
FC_FUNCTION int FC_OWN(fc_fill_block)(const FC_REAL *X, const FC_REAL *Y, ptrdiff_t n_columns,
                                      ptrdiff_t n_features, const fc_matrix_plan *given, ptrdiff_t top,
                                      ptrdiff_t bottom, ptrdiff_t left, ptrdiff_t right, fc_output out) {
    enum { N = FC_COUNT(FC_REAL), LANES = 2 * N };
    const fc_matrix_plan plan = *given;
    const FC_REAL *origin = (const FC_REAL *)plan.origin;
    const ptrdiff_t n_rows = bottom - top,
                    n_panels = 1 + fc_min((1 << 16) / (n_features * FC_BYTES), (right - left) / LANES);
    FC_REAL *rows = (FC_REAL *)fc_allocate((n_rows + FC_ROWS) * (n_features + 1), sizeof(FC_REAL));
    fc_reals *panels = (fc_reals *)fc_allocate(n_panels * 2 * (n_features + 1 + FC_ROWS), FC_BYTES);
    if (!rows || !panels) return free(rows), free(panels), FASTCLUST_NO_MEMORY;
    FC_REAL *row_norms = rows + (n_rows + FC_ROWS) * n_features;
    fc_reals *norms = panels + n_panels * 2 * n_features, *sums = norms + n_panels * 2;

    for (ptrdiff_t row = 0; row < n_rows + FC_ROWS; row++) {
        const FC_REAL *x = X + fc_min(top + row, bottom - 1) * n_features;
        for (ptrdiff_t f = 0; f < n_features; f++) rows[row * n_features + f] = x[f] - origin[f];
        row_norms[row] = plan.by_products ? (FC_REAL)FC_OWN(fc_distance_to_row)(x, origin, n_features) : 0;
    }
    int valid = 1;
    for (ptrdiff_t start = left; start < right && valid; start += n_panels * LANES) {
        const ptrdiff_t n_packed = fc_min(n_panels, (right - start + LANES - 1) / LANES);
        for (ptrdiff_t column = 0; column < n_packed * LANES; column++) {
            const FC_REAL *y = Y + fc_min(start + column, right - 1) * n_features;
            FC_REAL *lane = (FC_REAL *)(panels + column / LANES * 2 * n_features) + column % LANES;
            for (ptrdiff_t f = 0; f < n_features; f++) lane[f * LANES] = y[f] - origin[f];
            ((FC_REAL *)norms)[column] =
                plan.by_products ? (FC_REAL)FC_OWN(fc_distance_to_row)(y, origin, n_features) : 0;
        }
        for (ptrdiff_t first = 0; first < n_rows; first += FC_ROWS) {
            for (ptrdiff_t panel = 0; panel < n_packed; panel++)
                (plan.by_products ? FC_OWN(fc_dot_tile) : FC_OWN(fc_difference_tile))(
                    panels + panel * 2 * n_features, rows + first * n_features, n_features,
                    sums + panel * 2 * FC_ROWS);
            for (ptrdiff_t row = first; row < fc_min(first + FC_ROWS, n_rows); row++) {
                const ptrdiff_t i = top + row, lowest = plan.condensed ? i + 1 : 0;
                const int64_t row_origin = fc_row_origin(i, n_columns, plan.condensed);
                for (ptrdiff_t v = 0; v < 2 * n_packed; v++)
                    valid &= FC_OWN(fc_finish)(X + i * n_features, Y, n_features, &plan,
                                               sums[(v / 2 * FC_ROWS + row - first) * 2 + v % 2],
                                               norms[v] + row_norms[row], start + v * N, lowest, right, out,
                                               row_origin);
            }
        }
    }
    free(rows), free(panels);
    return valid ? FASTCLUST_OK : FASTCLUST_BAD_VALUE;
}
