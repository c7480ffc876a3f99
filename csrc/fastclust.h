/* fastclust's four kernels in plain C: serial, exact, and free of Python and of global state.
 *
 * The library is this header, so there is nothing to link but libm. It needs GCC or Clang, and picks
 * AVX-512, AVX2 or the portable code when called. Matrices are row-major and contiguous.
 * Each function returns a fastclust_status; after a failure its outputs are unspecified.
 */
#ifndef FASTCLUST_H
#define FASTCLUST_H

#include <stddef.h>
#include <stdint.h>

typedef enum {
    FASTCLUST_OK = 0,
    FASTCLUST_BAD_ARGUMENT = 1, /* a size, a form or a distribution makes no sense */
    FASTCLUST_BAD_VALUE = 2,    /* NaN, infinity, or a distance that overflows or underflows */
    FASTCLUST_NO_MEMORY = 3
} fastclust_status;

typedef enum {
    FASTCLUST_EUCLIDEAN = 0,
    FASTCLUST_SQEUCLIDEAN = 1,
    FASTCLUST_HALF_SQUARED = 2 /* the cosine distance, if rows have length 1 */
} fastclust_form;

/* Flags for what fastclust_power_law_edges shuffles. */
enum { FASTCLUST_PERMUTE_EDGES = 1, FASTCLUST_PERMUTE_VERTICES = 2 };

/* The nearest centre to each row, the lowest on a tie, and the distance to it. */
static inline int fastclust_assign_f32(const float *X, ptrdiff_t n_rows, const float *centers,
                                       ptrdiff_t n_centers, ptrdiff_t n_features, int form, int32_t *labels,
                                       float *distances);
static inline int fastclust_assign_f64(const double *X, ptrdiff_t n_rows, const double *centers,
                                       ptrdiff_t n_centers, ptrdiff_t n_features, int form, int32_t *labels,
                                       double *distances);

/* The n_rows x n_columns distances from the rows of X to those of Y. */
static inline int fastclust_pairwise_distances_f32(const float *X, ptrdiff_t n_rows, const float *Y,
                                                   ptrdiff_t n_columns, ptrdiff_t n_features, int form,
                                                   float *out);
static inline int fastclust_pairwise_distances_f64(const double *X, ptrdiff_t n_rows, const double *Y,
                                                   ptrdiff_t n_columns, ptrdiff_t n_features, int form,
                                                   double *out);

/* The first of the farthest pairs, with pair[0] <= pair[1]. Every pair is screened. */
static inline int fastclust_diameter_f32(const float *X, ptrdiff_t n_rows, ptrdiff_t n_features, int form,
                                         double *distance, int64_t pair[2]);
static inline int fastclust_diameter_f64(const double *X, ptrdiff_t n_rows, ptrdiff_t n_features, int form,
                                         double *distance, int64_t pair[2]);

/* Edges in which counts[b] vertices have degree degrees[b], both outwards and inwards.
 * n_edges must be the sum of degrees[b] * counts[b]. The four keys should be random. */
static inline int fastclust_power_law_edges(const int64_t *degrees, const int64_t *counts, ptrdiff_t n_bins,
                                            int permute, const uint64_t keys[4], int32_t *source,
                                            int32_t *target, int64_t n_edges);

/* "avx512", "avx2" or "portable". */
static inline const char *fastclust_instruction_set(void);

#include "fastclust_detail/common.h"
#include "fastclust_detail/centers.h"
#include "fastclust_detail/edges.h"

#define FC_REAL double
#define FC_WIDTH f64
#include "fastclust_detail/width.h"

#define FC_REAL float
#define FC_WIDTH f32
#include "fastclust_detail/width.h"

#endif
