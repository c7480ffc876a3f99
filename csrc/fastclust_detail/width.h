/* Everything for one FC_REAL: the kernels on each instruction set, and the public functions over them. */

#include "rows.h"

#define FC_LEVEL 0
#include "vectors.h"
#if FC_X86
#define FC_LEVEL 1
#include "vectors.h"
#define FC_LEVEL 2
#include "vectors.h"
#endif

static inline int FC_TYPED(fc_nearest)(const FC_REAL *X, ptrdiff_t n_rows, const fc_centers *centers,
                                       int form, double limit, int32_t *labels, fc_output distances) {
    return FC_BEST(fc_nearest)(X, n_rows, centers, form, limit, labels, distances);
}

static inline int FC_TYPED(fc_fill_block)(const FC_REAL *X, const FC_REAL *Y, ptrdiff_t n_columns,
                                          ptrdiff_t n_features, const fc_matrix_plan *plan, ptrdiff_t top,
                                          ptrdiff_t bottom, ptrdiff_t left, ptrdiff_t right, fc_output out) {
    return FC_BEST(fc_fill_block)(X, Y, n_columns, n_features, plan, top, bottom, left, right, out);
}

static inline int FC_TYPED(fc_farthest)(const FC_REAL *X, ptrdiff_t n_features, const int64_t *order,
                                        const int64_t block[4], double *record, int64_t pair[2]) {
    return FC_BEST(fc_farthest)(X, n_features, order, block, record, pair);
}

static inline int FC_TYPED(fastclust_assign)(const FC_REAL *X, ptrdiff_t n_rows, const FC_REAL *centers,
                                             ptrdiff_t n_centers, ptrdiff_t n_features, int form,
                                             int32_t *labels, FC_REAL *distances) {
    if (n_rows < 0 || n_centers < 1 || n_centers > 1 << 30 || n_features < 1 || form < 0 || form > 2)
        return FASTCLUST_BAD_ARGUMENT;
    double *exact = (double *)fc_allocate(n_centers * n_features, sizeof(double));
    int status = exact ? FASTCLUST_OK : FASTCLUST_NO_MEMORY;
    for (ptrdiff_t at = 0; !status && at < n_centers * n_features; at++)
        if (!isfinite(exact[at] = centers[at])) status = FASTCLUST_BAD_VALUE;
    fc_centers prepared = {0};
    fc_output out = {distances, sizeof(FC_REAL) == 8};
    if (!status) status = fc_prepare_centers(&prepared, exact, n_centers, n_features, sizeof(FC_REAL) == 4);
    if (!status) status = FC_TYPED(fc_nearest)(X, n_rows, &prepared, form, INFINITY, labels, out);
    fc_free_centers(&prepared), free(exact);
    return status;
}

static inline int FC_TYPED(fastclust_pairwise_distances)(const FC_REAL *X, ptrdiff_t n_rows, const FC_REAL *Y,
                                                         ptrdiff_t n_columns, ptrdiff_t n_features, int form,
                                                         FC_REAL *out) {
    enum { IS_WIDE = sizeof(FC_REAL) == 8, HEIGHT = 384 };
    if (n_rows < 0 || n_columns < 0 || n_features < 1 || form < 0 || form > 2) return FASTCLUST_BAD_ARGUMENT;
    if (!n_rows || !n_columns) return FASTCLUST_OK;
    double *mean = (double *)fc_allocate(n_features, 2 * sizeof(double) + sizeof(FC_REAL));
    if (!mean) return FASTCLUST_NO_MEMORY;
    FC_REAL *origin = (FC_REAL *)(mean + 2 * n_features);
    double roundings = FC_SEGMENT + 12 + n_features / (IS_WIDE ? 4.0 : FC_SEGMENT);
    double cancellation =
        roundings * (IS_WIDE ? 0x1p-53 / 1e-10 : 0x1p-24 / 1e-4) / (form == FASTCLUST_EUCLIDEAN ? 1.9 : 0.99);
    fc_matrix_plan plan = {
        form, 0, n_features > 12, origin, cancellation, IS_WIDE ? 1e-280 : 1e-30, IS_WIDE ? 1e308 : 1e38};
    if (plan.by_products) FC_TYPED(fc_find_origin)(Y, n_columns, n_features, mean);
    for (ptrdiff_t f = 0; f < n_features; f++) origin[f] = plan.by_products ? (FC_REAL)mean[f] : 0;
    fc_output output = {out, IS_WIDE};
    int status = FASTCLUST_OK;
    for (ptrdiff_t top = 0; !status && top < n_rows; top += HEIGHT)
        status = FC_TYPED(fc_fill_block)(X, Y, n_columns, n_features, &plan, top,
                                         fc_min(top + HEIGHT, n_rows), 0, n_columns, output);
    free(mean);
    return status;
}

static inline int FC_TYPED(fastclust_diameter)(const FC_REAL *X, ptrdiff_t n_rows, ptrdiff_t n_features,
                                               int form, double *distance, int64_t pair[2]) {
    enum { HEIGHT = 192 };
    if (n_rows < 1 || n_features < 1 || form < 0 || form > 2) return FASTCLUST_BAD_ARGUMENT;
    int64_t *order = (int64_t *)fc_allocate(n_rows, sizeof(int64_t));
    if (!order) return FASTCLUST_NO_MEMORY;
    int status = FASTCLUST_OK, all_equal = 1;
    for (ptrdiff_t i = 0; i < n_rows; i++)
        order[i] = i,
        all_equal = all_equal && FC_TYPED(fc_row_to_row_equal)(X, X + i * n_features, n_features);
    double record = 0;
    pair[0] = pair[1] = 0;
    for (ptrdiff_t top = 0; !status && top < n_rows && (record > 0 || !top); top += HEIGHT) {
        const int64_t block[4] = {top, fc_min(top + HEIGHT, n_rows), top, n_rows};
        status = FC_TYPED(fc_farthest)(X, n_features, order, block, &record, pair);
    }
    free(order);
    *distance = fc_in_form(record, form);
    return status ? status : fc_is_faithful(record, form, 1, all_equal) ? FASTCLUST_OK : FASTCLUST_BAD_VALUE;
}

#undef FC_REAL
#undef FC_WIDTH
