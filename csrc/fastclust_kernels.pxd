# fastclust's C kernels, for Cython. fastclust.h documents them.

from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, int64_t, uint64_t

cdef extern from "fastclust.h" nogil:
    enum:
        FASTCLUST_OK, FASTCLUST_BAD_ARGUMENT, FASTCLUST_BAD_VALUE, FASTCLUST_NO_MEMORY
        FASTCLUST_EUCLIDEAN, FASTCLUST_SQEUCLIDEAN, FASTCLUST_HALF_SQUARED
        FASTCLUST_PERMUTE_EDGES, FASTCLUST_PERMUTE_VERTICES

    int fastclust_assign_f32(const float *X, ptrdiff_t n_rows, const float *centers, ptrdiff_t n_centers,
                             ptrdiff_t n_features, int form, int32_t *labels, float *distances)
    int fastclust_assign_f64(const double *X, ptrdiff_t n_rows, const double *centers, ptrdiff_t n_centers,
                             ptrdiff_t n_features, int form, int32_t *labels, double *distances)
    int fastclust_pairwise_distances_f32(const float *X, ptrdiff_t n_rows, const float *Y, ptrdiff_t n_columns,
                                         ptrdiff_t n_features, int form, float *out)
    int fastclust_pairwise_distances_f64(const double *X, ptrdiff_t n_rows, const double *Y, ptrdiff_t n_columns,
                                         ptrdiff_t n_features, int form, double *out)
    int fastclust_diameter_f32(const float *X, ptrdiff_t n_rows, ptrdiff_t n_features, int form,
                               double *distance, int64_t *pair)
    int fastclust_diameter_f64(const double *X, ptrdiff_t n_rows, ptrdiff_t n_features, int form,
                               double *distance, int64_t *pair)
    int fastclust_power_law_edges(const int64_t *degrees, const int64_t *counts, ptrdiff_t n_bins, int permute,
                                  const uint64_t *keys, int32_t *source, int32_t *target, int64_t n_edges)
    const char *fastclust_instruction_set()
