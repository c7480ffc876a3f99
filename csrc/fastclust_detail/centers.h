/* Centres, prepared once for any number of searches. */

/* Centres as the search needs them. `shifted` holds -(center - origin) * scale in float.
 * `shifted` and `half_norms` end in FC_ROWS padding entries, so that a tile may read past the last centre. */
typedef struct {
    const double *exact;
    ptrdiff_t n_centers, n_features;
    double *origin, scale;
    float *shifted, *half_norms;
} fc_centers;

static inline double fc_find_origin_f64(const double *X, ptrdiff_t n_rows, ptrdiff_t n_features,
                                        double *origin);

static inline void fc_free_centers(fc_centers *centers) {
    free(centers->origin), free(centers->shifted), free(centers->half_norms);
    centers->origin = NULL, centers->shifted = centers->half_norms = NULL;
}

/* `exact` must outlive the result, which must be freed even after a failure. */
static inline int fc_prepare_centers(fc_centers *centers, const double *exact, ptrdiff_t n_centers,
                                     ptrdiff_t n_features, int for_float_rows) {
    centers->exact = exact, centers->n_centers = n_centers, centers->n_features = n_features;
    double *origin = centers->origin = (double *)fc_allocate(2 * n_features, sizeof(double));
    centers->shifted = (float *)fc_allocate((n_centers + FC_ROWS) * n_features, sizeof(float));
    centers->half_norms = (float *)fc_allocate(n_centers + FC_ROWS, sizeof(float));
    if (!origin || !centers->shifted || !centers->half_norms) return FASTCLUST_NO_MEMORY;

    double scale = centers->scale = fc_scale_for(fc_find_origin_f64(exact, n_centers, n_features, origin));
    for (ptrdiff_t f = 0; for_float_rows && f < n_features; f++) origin[f] = (float)origin[f];
    for (ptrdiff_t center = 0; center < n_centers + FC_ROWS; center++) {
        float *row = centers->shifted + center * n_features;
        double norm = center < n_centers ? 0 : INFINITY;
        for (ptrdiff_t f = 0; center < n_centers && f < n_features; f++) {
            double value = (exact[center * n_features + f] - origin[f]) * scale;
            row[f] = (float)-value, norm += value * value;
        }
        if (norm < FC_OVERFLOW) {
            centers->half_norms[center] =
                (float)(norm / 2 * (1 - fc_screen_error(n_features))) - FC_UNDERFLOW;
        } else { /* a centre too large to screen is always a candidate */
            centers->half_norms[center] = center < n_centers ? -FC_NEVER : FC_NEVER;
            memset(row, 0, n_features * sizeof(float));
        }
    }
    return FASTCLUST_OK;
}
