/* The register tile, the panels that it reads, and the float64 distance that checks it.
 * A panel holds one row per lane, feature after feature, and is two registers wide. */

/* sums[2 * r + half] = the products, or the squared differences, of each of FC_ROWS rows with a panel. */
#define FC_DEFINE_TILE(name, scalar, vector, step)                                                           \
    FC_FUNCTION void FC_FOR_ISA(name)(const vector *panel, const scalar *rows, ptrdiff_t n_features,         \
                                      vector *out) {                                                         \
        for (ptrdiff_t first = 0; first < n_features; first += FC_SEGMENT) {                                 \
            vector sums[2 * FC_ROWS] = {{0}};                                                                \
            ptrdiff_t f = first, stop = fc_min(first + FC_SEGMENT, n_features);                              \
            do {                                                                                             \
                FC_UNROLL                                                                                    \
                for (int r = 0; r < 2 * FC_ROWS; r++) {                                                      \
                    vector lanes = panel[2 * f + r % 2],                                                     \
                           value = FC_SPLAT(vector, rows[r / 2 * n_features + f]);                           \
                    sums[r] = step;                                                                          \
                }                                                                                            \
            } while (++f < stop);                                                                            \
            if (first) FC_UNROLL                                                                             \
            for (int r = 0; r < 2 * FC_ROWS; r++) sums[r] += out[r];                                         \
            FC_UNROLL                                                                                        \
            for (int r = 0; r < 2 * FC_ROWS; r++) out[r] = sums[r];                                          \
        }                                                                                                    \
    }
FC_DEFINE_TILE(fc_screen_tile, float, fc_floats, FC_FMA(lanes, value, sums[r]))
FC_DEFINE_TILE(fc_dot_tile, FC_REAL, fc_reals, FC_FMA(lanes, value, sums[r]))
FC_DEFINE_TILE(fc_difference_tile, FC_REAL, fc_reals, FC_FMA(lanes - value, lanes - value, sums[r]))
#undef FC_DEFINE_TILE

/* The squared distance in double, in an order that suits the CPU. */
#define FC_DEFINE_DISTANCE(name, other_type)                                                                 \
    FC_FUNCTION double FC_FOR_ISA(name)(const FC_REAL *x, const other_type *y, ptrdiff_t n_features) {       \
        enum { N = FC_COUNT(double) };                                                                       \
        double squared = 0;                                                                                  \
        ptrdiff_t f = 0;                                                                                     \
        if (n_features >= 2 * N) {                                                                           \
            fc_doubles sums[2] = {{0}};                                                                      \
            for (; f + 2 * N <= n_features; f += 2 * N) FC_UNROLL                                            \
            for (int half = 0; half < 2; half++) {                                                           \
                fc_doubles differences;                                                                      \
                FC_UNROLL                                                                                    \
                for (int l = 0; l < N; l++)                                                                  \
                    differences[l] = (double)x[f + half * N + l] - y[f + half * N + l];                      \
                sums[half] = FC_FMA(differences, differences, sums[half]);                                   \
            }                                                                                                \
            sums[0] += sums[1];                                                                              \
            for (int l = 0; l < N; l++) squared += sums[0][l];                                               \
        }                                                                                                    \
        for (; f < n_features; f++) squared += ((double)x[f] - y[f]) * ((double)x[f] - y[f]);                \
        return squared;                                                                                      \
    }
FC_DEFINE_DISTANCE(fc_distance_to_row, FC_REAL)
FC_DEFINE_DISTANCE(fc_distance_to_center, double)
#undef FC_DEFINE_DISTANCE

/* Make `rows` the lanes of a float panel, as (row - origin) * scale, and give their squared lengths. */
FC_FUNCTION void FC_FOR_ISA(fc_pack)(const FC_REAL *const *rows, ptrdiff_t n_features, const double *origin,
                                     double scale, fc_floats *panel, fc_floats norms[2]) {
    enum { LANES = 2 * FC_COUNT(float) };
    for (int first = 0; first < LANES; first += 8)
        for (ptrdiff_t f = 0; f < n_features; f++) {
            fc_floats *lanes = panel + 2 * f;
            FC_UNROLL
            for (int lane = first; lane < first + 8; lane++)
                ((float *)lanes)[lane] = (float)((rows[lane][f] - (FC_REAL)origin[f]) * (FC_REAL)scale);
        }
    fc_floats left = {0}, right = {0};
    for (ptrdiff_t f = 0; f < n_features; f++) {
        left = FC_FMA(panel[2 * f], panel[2 * f], left);
        right = FC_FMA(panel[2 * f + 1], panel[2 * f + 1], right);
    }
    norms[0] = left, norms[1] = right;
}
