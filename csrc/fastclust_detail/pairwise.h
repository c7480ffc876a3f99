/* A block of the distance matrix. Sums come from the tile; an entry that may have cancelled, overflowed
 * or underflowed is measured again in double. */

/* Write a register of `values`, which starts at column j, one by one, for the columns in [lowest, right).
 * Lanes that are set in the mask `doubtful` are measured again. It returns 0 if a distance is invalid. */
FC_FUNCTION int FC_FOR_ISA(fc_write_lanes)(const FC_REAL *x, const FC_REAL *Y, ptrdiff_t n_features, int form,
                                           const FC_REAL *values, uint32_t doubtful, ptrdiff_t j,
                                           ptrdiff_t lowest, ptrdiff_t right, fc_output out, int64_t origin) {
    for (ptrdiff_t column = j < lowest ? lowest : j; column < fc_min(j + FC_COUNT(FC_REAL), right);
         column++) {
        double value = values[column - j];
        if ((doubtful >> (sizeof(FC_REAL) / 4 * (column - j))) & 1) {
            const FC_REAL *y = Y + column * n_features;
            double exact = FC_FOR_ISA(fc_distance_to_row)(x, y, n_features);
            int is_equal = exact == 0 && FC_TYPED(fc_row_to_row_equal)(x, y, n_features);
            if (!fc_is_faithful(exact, form, out.is_wide, is_equal)) return 0;
            value = fc_in_form(exact, form);
        }
        fc_write(out, origin + column, value);
    }
    return 1;
}

/* Turn one row's sums into distances, for `n_registers` of columns from j, and write them.
 * Each panel gives the row two adjacent registers of `sums`, and panels are 2 * FC_ROWS registers apart. */
FC_FUNCTION int FC_FOR_ISA(fc_finish_row)(const FC_REAL *x, const FC_REAL *Y, ptrdiff_t n_features,
                                          const fc_matrix_plan *plan, const fc_reals *sums,
                                          const fc_reals *norms, FC_REAL norm, size_t n_registers,
                                          ptrdiff_t j, ptrdiff_t lowest, ptrdiff_t right, fc_output out,
                                          int64_t origin) {
    const int form = plan->form, by_products = plan->by_products,
              same_width = out.is_wide == (sizeof(FC_REAL) == 8);
    const FC_REAL least = (FC_REAL)plan->floor, cancellation = (FC_REAL)plan->cancellation;
    const FC_REAL ceiling = (FC_REAL)(form == FASTCLUST_HALF_SQUARED ? 4 : plan->ceiling);
    for (size_t v = 0; v < n_registers; v++, j += FC_COUNT(FC_REAL)) {
        fc_reals values = sums[v / 2 * 2 * FC_ROWS + v % 2], floor = FC_SPLAT(fc_reals, least);
        if (by_products)
            values = (norms[v] + norm) - (values + values), floor += (norms[v] + norm) * cancellation;
        uint32_t doubtful = FC_MASK(~((fc_ints)(values > floor) & (fc_ints)(values < ceiling)));
        if (form == FASTCLUST_EUCLIDEAN) values = FC_SQRT(values);
        else if (form == FASTCLUST_HALF_SQUARED) values *= (FC_REAL)0.5;
        if (!doubtful && lowest <= j && j + FC_COUNT(FC_REAL) <= right && same_width) {
            *(fc_reals *)((FC_REAL *)out.items + (origin + j)) = values;
        } else {
            const fc_reals copy = values;
            if (!FC_FOR_ISA(fc_write_lanes)(x, Y, n_features, form, (const FC_REAL *)&copy, doubtful, j,
                                            lowest, right, out, origin))
                return 0;
        }
    }
    return 1;
}

/* Write the distances from X[top:bottom] to Y[left:right]. Y has n_columns rows in all. */
FC_FUNCTION int FC_FOR_ISA(fc_fill_block)(const FC_REAL *X, const FC_REAL *Y, ptrdiff_t n_columns,
                                          ptrdiff_t n_features, const fc_matrix_plan *given, ptrdiff_t top,
                                          ptrdiff_t bottom, ptrdiff_t left, ptrdiff_t right, fc_output out) {
    enum { LANES = 2 * FC_COUNT(FC_REAL) };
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
        row_norms[row] =
            plan.by_products ? (FC_REAL)FC_FOR_ISA(fc_distance_to_row)(x, origin, n_features) : 0;
    }
    int valid = 1;
    for (ptrdiff_t start = left; start < right && valid; start += n_panels * LANES) {
        const ptrdiff_t n_packed = fc_min(n_panels, (right - start + LANES - 1) / LANES);
        for (ptrdiff_t column = 0; column < n_packed * LANES; column++) {
            const FC_REAL *y = Y + fc_min(start + column, right - 1) * n_features;
            FC_REAL *lane = (FC_REAL *)(panels + column / LANES * 2 * n_features) + column % LANES;
            for (ptrdiff_t f = 0; f < n_features; f++) lane[f * LANES] = y[f] - origin[f];
            ((FC_REAL *)norms)[column] =
                plan.by_products ? (FC_REAL)FC_FOR_ISA(fc_distance_to_row)(y, origin, n_features) : 0;
        }
        for (ptrdiff_t first = 0; first < n_rows; first += FC_ROWS) {
            for (ptrdiff_t panel = 0; panel < n_packed; panel++)
                (plan.by_products ? FC_FOR_ISA(fc_dot_tile) : FC_FOR_ISA(fc_difference_tile))(
                    panels + panel * 2 * n_features, rows + first * n_features, n_features,
                    sums + panel * 2 * FC_ROWS);
            for (ptrdiff_t row = first; row < fc_min(first + FC_ROWS, n_rows); row++) {
                const ptrdiff_t i = top + row, lowest = plan.condensed ? i + 1 : 0;
                const int64_t row_origin = fc_row_origin(i, n_columns, plan.condensed);
                valid &= FC_FOR_ISA(fc_finish_row)(X + i * n_features, Y, n_features, &plan,
                                                   sums + 2 * (row - first), norms, row_norms[row],
                                                   2 * n_packed, start, lowest, right, out, row_origin);
            }
        }
    }
    free(rows), free(panels);
    return valid ? FASTCLUST_OK : FASTCLUST_BAD_VALUE;
}
