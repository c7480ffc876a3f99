# cython: language_level=3, boundscheck=False, wraparound=False
"""The C range functions, as `fastclust.backends.Backend` describes them. Drivers have checked the arguments."""

from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBuffer_Release, PyObject_GetBuffer
from cython cimport floating
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from fastclust_kernels cimport FASTCLUST_NO_MEMORY, FASTCLUST_OK, fastclust_instruction_set

cdef extern from "fastclust.h" nogil:
    ctypedef struct fc_centers:
        pass
    ctypedef struct fc_output:
        void *items
        int is_wide
    ctypedef struct fc_matrix_plan:
        int form, condensed, by_products
        const void *origin
        double cancellation, floor, ceiling
    ctypedef struct fc_stubs:
        const int64_t *degrees
        const int64_t *first_vertex
        const int64_t *first_stub
        ptrdiff_t n_bins

    int fc_prepare_centers(fc_centers *, const double *, ptrdiff_t, ptrdiff_t, int)
    void fc_free_centers(fc_centers *)
    void fc_unit_rows_f32(const float *, ptrdiff_t, ptrdiff_t, fc_output, uint8_t *)
    void fc_unit_rows_f64(const double *, ptrdiff_t, ptrdiff_t, fc_output, uint8_t *)
    int fc_nearest_f32(const float *, ptrdiff_t, const fc_centers *, int, double, int32_t *, fc_output)
    int fc_nearest_f64(const double *, ptrdiff_t, const fc_centers *, int, double, int32_t *, fc_output)
    int fc_fill_block_f32(const float *, const float *, ptrdiff_t, ptrdiff_t, const fc_matrix_plan *,
                          ptrdiff_t, ptrdiff_t, ptrdiff_t, ptrdiff_t, fc_output)
    int fc_fill_block_f64(const double *, const double *, ptrdiff_t, ptrdiff_t, const fc_matrix_plan *,
                          ptrdiff_t, ptrdiff_t, ptrdiff_t, ptrdiff_t, fc_output)
    void fc_mirror_block_f32(float *, ptrdiff_t, ptrdiff_t, ptrdiff_t, ptrdiff_t, ptrdiff_t)
    void fc_mirror_block_f64(double *, ptrdiff_t, ptrdiff_t, ptrdiff_t, ptrdiff_t, ptrdiff_t)
    int fc_farthest_f32(const float *, ptrdiff_t, const int64_t *, const int64_t *, double *, int64_t *)
    int fc_farthest_f64(const double *, ptrdiff_t, const int64_t *, const int64_t *, double *, int64_t *)
    void fc_count_buckets(uint64_t, int64_t, int64_t, int64_t *, ptrdiff_t)
    void fc_scatter_stubs(fc_stubs, fc_output, uint64_t, int64_t, int64_t, int64_t *, ptrdiff_t, fc_output)
    void fc_shuffle_buckets(uint64_t, const int64_t *, int64_t, int64_t, fc_output)


cdef fc_output items_of(array) except *:
    """Valid for as long as the caller holds the array."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS)
    cdef fc_output result
    result.items, result.is_wide = view.buf if view.len else NULL, view.itemsize == 8
    PyBuffer_Release(&view)
    return result


cdef bint succeeded(int status) except -1:
    if status == FASTCLUST_NO_MEMORY:
        raise MemoryError("a C kernel could not allocate its scratch space")
    return status == FASTCLUST_OK


def instruction_set():
    return fastclust_instruction_set().decode()


def unit_rows(const floating[:, ::1] X, out, is_zero):
    cdef fc_output units = items_of(out), flags = items_of(is_zero)
    with nogil:
        if floating is float:
            fc_unit_rows_f32(&X[0, 0], X.shape[0], X.shape[1], units, <uint8_t *>flags.items)
        else:
            fc_unit_rows_f64(&X[0, 0], X.shape[0], X.shape[1], units, <uint8_t *>flags.items)


cdef class nearest:
    cdef const double[:, ::1] exact
    cdef fc_centers centers
    cdef int form
    cdef double limit

    def __cinit__(self, const double[:, ::1] exact, dtype, int form, double limit, n_rows):
        self.exact, self.form, self.limit = exact, form, limit
        succeeded(fc_prepare_centers(&self.centers, &exact[0, 0], exact.shape[0], exact.shape[1], dtype.itemsize == 4))

    def __dealloc__(self):
        fc_free_centers(&self.centers)

    def __call__(self, X, labels, distances):
        cdef fc_output rows = items_of(X), out = items_of(distances)
        cdef int32_t *found = <int32_t *>items_of(labels).items
        cdef ptrdiff_t n_rows = len(X)
        cdef int status
        with nogil:
            if rows.is_wide:
                status = fc_nearest_f64(<double *>rows.items, n_rows, &self.centers, self.form, self.limit, found, out)
            else:
                status = fc_nearest_f32(<float *>rows.items, n_rows, &self.centers, self.form, self.limit, found, out)
        return succeeded(status)


def fill_block(const floating[:, ::1] X, const floating[:, ::1] Y, plan,
               ptrdiff_t top, ptrdiff_t bottom, ptrdiff_t left, ptrdiff_t right, out):
    cdef fc_output output = items_of(out)
    cdef fc_matrix_plan how
    how.form, how.condensed, how.by_products = plan.form, plan.condensed, plan.by_products
    how.origin, how.cancellation = items_of(plan.origin).items, plan.cancellation
    how.floor, how.ceiling = plan.floor, plan.ceiling
    cdef int status
    with nogil:
        if floating is float:
            status = fc_fill_block_f32(&X[0, 0], &Y[0, 0], Y.shape[0], X.shape[1], &how, top, bottom, left, right, output)
        else:
            status = fc_fill_block_f64(&X[0, 0], &Y[0, 0], Y.shape[0], X.shape[1], &how, top, bottom, left, right, output)
    return succeeded(status)


def mirror_block(floating[:, ::1] matrix, ptrdiff_t top, ptrdiff_t bottom, ptrdiff_t left, ptrdiff_t right):
    with nogil:
        if floating is float:
            fc_mirror_block_f32(&matrix[0, 0], matrix.shape[0], top, bottom, left, right)
        else:
            fc_mirror_block_f64(&matrix[0, 0], matrix.shape[0], top, bottom, left, right)


def farthest_pairs(const floating[:, ::1] X, const int64_t[::1] rows, const int64_t[:, ::1] blocks,
                   double[::1] records, int64_t[:, ::1] pairs):
    cdef ptrdiff_t block
    cdef int status = FASTCLUST_OK
    with nogil:
        for block in range(blocks.shape[0]):
            if floating is float:
                status |= fc_farthest_f32(&X[0, 0], X.shape[1], &rows[0], &blocks[block, 0], &records[block], &pairs[block, 0])
            else:
                status |= fc_farthest_f64(&X[0, 0], X.shape[1], &rows[0], &blocks[block, 0], &records[block], &pairs[block, 0])
    succeeded(status)


def count_buckets(uint64_t key, int64_t start, int64_t stop, int64_t[::1] counts):
    with nogil:
        fc_count_buckets(key, start, stop, &counts[0], counts.shape[0])


def scatter_stubs(stubs, names, uint64_t key, int64_t start, int64_t stop, int64_t[::1] cursors, out):
    cdef fc_output renaming = items_of(names), output = items_of(out)
    cdef fc_stubs listed
    listed.degrees, listed.n_bins = <int64_t *>items_of(stubs.degrees).items, len(stubs.degrees)
    listed.first_vertex = <int64_t *>items_of(stubs.first_vertex).items
    listed.first_stub = <int64_t *>items_of(stubs.first_stub).items
    with nogil:
        fc_scatter_stubs(listed, renaming, key, start, stop, &cursors[0], cursors.shape[0], output)


def shuffle_buckets(uint64_t key, const int64_t[::1] offsets, int64_t start, int64_t stop, out):
    cdef fc_output output = items_of(out)
    with nogil:
        fc_shuffle_buckets(key, &offsets[0], start, stop, output)
