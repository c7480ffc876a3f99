from libc.stdint cimport int32_t

from fastclust_kernels cimport FASTCLUST_EUCLIDEAN, FASTCLUST_OK, fastclust_assign_f32

import numpy as np


def nearest(const float[:, ::1] X, const float[:, ::1] centers):
    if X.shape[1] != centers.shape[1]:
        raise ValueError("X and centers must have the same features")
    cdef int32_t[::1] labels = np.empty(len(X), np.int32)
    cdef float[::1] distances = np.empty(len(X), np.float32)
    cdef int status
    with nogil:
        status = fastclust_assign_f32(&X[0, 0], X.shape[0], &centers[0, 0], centers.shape[0], X.shape[1],
                                      FASTCLUST_EUCLIDEAN, &labels[0], &distances[0])
    if status != FASTCLUST_OK:
        raise ValueError(f"fastclust returned status {status}")
    return np.asarray(labels), np.asarray(distances)
