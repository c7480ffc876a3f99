/* The nearest centre to each row. A float tile bounds half of every squared distance from below.
 * The centre with the least bound is measured in double. It is the nearest unless another centre's bound is
 * within that distance, and then those centres are measured too. */

/* For each row of a panel, find the centre with the least bound, and the second least bound.
 * Bounds are compared as integers, whose lowest 7 bits are replaced by the centre's place in a run of 128.
 * That reverses the order of negative bounds, but a negative runner-up forces a recheck anyway. */
FC_FUNCTION void FC_FOR_ISA(fc_rank_centers)(const fc_centers *centers, const fc_floats *panel,
                                             const fc_floats half_norms[2], fc_floats *bounds,
                                             fc_ints labels[2], fc_floats runners_up[2]) {
    enum { RUN = 128, QUAD = 4 };
    const ptrdiff_t n_features = centers->n_features, n_centers = centers->n_centers;
    const float *shifted = centers->shifted, *center_norms = centers->half_norms;
    const fc_ints never = (fc_ints)FC_SPLAT(fc_floats, FC_NEVER);
    fc_ints best[2] = {never, never}, second[2] = {never, never}, best_run[2] = {{0}};
    for (ptrdiff_t run = 0; run < n_centers; run += RUN) {
        fc_ints previous[2] = {best[0], best[1]}, offset = {0};
        for (ptrdiff_t first = run; first < fc_min(run + RUN, n_centers); first += QUAD) {
            const float *rows = shifted + first * n_features; /* negated, so that products are subtracted */
            fc_floats sums[2 * QUAD];
            FC_UNROLL
            for (int s = 0; s < 2 * QUAD; s++) sums[s] = half_norms[s % 2] + center_norms[first + s / 2];
            ptrdiff_t f = 0;
            do {
                FC_UNROLL
                for (int s = 0; s < 2 * QUAD; s++)
                    sums[s] = FC_FMA(panel[2 * f + s % 2], FC_SPLAT(fc_floats, rows[s / 2 * n_features + f]),
                                     sums[s]);
            } while (++f < n_features);
            FC_UNROLL
            for (int s = 0; s < 2 * QUAD; s++) {
                fc_ints key = ((fc_ints)sums[s] & -RUN) | offset, loser = FC_GREATER(best[s % 2], key);
                bounds[2 * first + s] = sums[s];
                second[s % 2] = FC_LESSER(second[s % 2], loser), best[s % 2] = FC_LESSER(best[s % 2], key);
                offset += s % 2;
            }
        }
        FC_UNROLL
        for (int half = 0; half < 2; half++)
            best_run[half] ^= (best_run[half] ^ (int32_t)run) & (best[half] < previous[half]);
    }
    FC_UNROLL
    for (int half = 0; half < 2; half++) {
        fc_ints label = best_run[half] + (best[half] & (RUN - 1)),
                last = FC_SPLAT(fc_ints, (int32_t)n_centers - 1);
        labels[half] = FC_LESSER(label, last), runners_up[half] = (fc_floats)(second[half] & -RUN);
    }
}

/* Measure every centre whose lower bound is at most `upper_bound`, and return the nearest.
 * The bounds are `lanes` apart. `label` is the best centre so far, and `least` its squared distance. */
FC_FUNCTION int32_t FC_FOR_ISA(fc_recheck)(const FC_REAL *x, const fc_centers *centers, const float *bounds,
                                           int lanes, double upper_bound, int32_t label, double *least) {
    const ptrdiff_t n_features = centers->n_features;
    for (int32_t center = 0; center < centers->n_centers; center++) {
        if (bounds[(ptrdiff_t)center * lanes] > upper_bound || center == label) continue;
        const double *rival = centers->exact + center * n_features;
        double squared = FC_FOR_ISA(fc_distance_to_center)(x, rival, n_features), theirs = squared,
               ours = *least;
        if (fc_too_close_to_call(theirs, ours, n_features)) {
            theirs = FC_TYPED(fc_row_to_center)(x, rival, n_features);
            ours = FC_TYPED(fc_row_to_center)(x, centers->exact + label * n_features, n_features);
        }
        if (theirs < ours || (theirs == ours && center < label)) label = center, *least = squared;
    }
    return label;
}

/* Rows beyond the squared `limit` get label -1. */
FC_FUNCTION int FC_FOR_ISA(fc_nearest)(const FC_REAL *X, ptrdiff_t n_rows, const fc_centers *centers,
                                       int form, double limit, int32_t *labels, fc_output distances) {
    enum { LANES = 2 * FC_COUNT(float) };
    const ptrdiff_t n_features = centers->n_features;
    const double units = centers->scale * centers->scale / 2, ordinary = fmin(0.999 * limit, 1e30);
    fc_floats *panel = (fc_floats *)fc_allocate(2 * (n_features + centers->n_centers + FC_ROWS), FC_BYTES);
    if (!panel) return FASTCLUST_NO_MEMORY;
    fc_floats *bounds = panel + 2 * n_features;
    int valid = 1;
    for (ptrdiff_t start = 0; start < n_rows; start += LANES) {
        const FC_REAL *rows[LANES];
        fc_floats norms[2], half_norms[2], runners_up[2];
        fc_ints found[2];
        for (int lane = 0; lane < LANES; lane++)
            rows[lane] = X + fc_min(start + lane, n_rows - 1) * n_features;
        FC_FOR_ISA(fc_pack)(rows, n_features, centers->origin, centers->scale, panel, norms);
        for (int half = 0; half < 2; half++) {
            half_norms[half] = norms[half] * (float)((1 - fc_screen_error(n_features)) / 2);
        }
        FC_FOR_ISA(fc_rank_centers)(centers, panel, half_norms, bounds, found, runners_up);

        for (int lane = 0; lane < fc_min(LANES, n_rows - start); lane++) {
            int32_t label = ((int32_t *)found)[lane];
            double squared = FC_FOR_ISA(fc_distance_to_center)(
                rows[lane], centers->exact + label * n_features, n_features);
            double upper_bound = ((float *)norms)[lane] < FC_OVERFLOW ? squared * units : INFINITY;
            if (!(upper_bound < ((float *)runners_up)[lane]) && squared == squared)
                label = FC_FOR_ISA(fc_recheck)(rows[lane], centers, (float *)bounds + lane, LANES,
                                               upper_bound, label, &squared);
            if (!(squared > 1e-30 && squared < ordinary)) {
                const double *center = centers->exact + label * n_features;
                /* The limit may be a reported distance, summed in either order, so take the smaller sum. */
                if (fc_too_close_to_call(squared, limit, n_features))
                    squared = fmin(FC_TYPED(fc_sum_by_octets)(rows[lane], center, n_features),
                                   FC_TYPED(fc_row_to_center)(rows[lane], center, n_features));
                int is_equal =
                    squared == 0 && FC_TYPED(fc_row_to_center_equal)(rows[lane], center, n_features);
                valid &= fc_is_faithful(squared, form, distances.is_wide, is_equal);
                if (!(squared <= limit)) label = -1;
            }
            labels[start + lane] = label;
            fc_write(distances, start + lane, fc_in_form(squared, form));
        }
    }
    free(panel);
    return valid ? FASTCLUST_OK : FASTCLUST_BAD_VALUE;
}
