/* What every kernel shares, whatever the float width or instruction set.
 * docs/exactness.md derives the bounds, which are those of the numba kernels. */

#include <math.h>
#include <stdlib.h>
#include <string.h>

#if defined(__FAST_MATH__) || __FINITE_MATH_ONLY__
#error "fastclust.h cannot be exact under -ffast-math"
#endif

#if defined(__x86_64__) && !defined(FASTCLUST_PORTABLE)
#include <immintrin.h>
#define FC_X86 1
#else
#define FC_X86 0
#endif

#ifndef FASTCLUST_PORTABLE_BYTES /* tests widen it, to run AVX-512's shapes on any CPU */
#define FASTCLUST_PORTABLE_BYTES 16
#endif

#define FC_JOIN_(a, b) a##_##b
#define FC_JOIN(a, b) FC_JOIN_(a, b)
/* C has no templates, so the headers are included once for each float width and instruction set.
 * FC_TYPED adds the width to a name, as in fc_nearest_f32.
 * FC_FOR_ISA adds both, as in fc_nearest_f32_avx2. */
#define FC_TYPED(name) FC_JOIN(name, FC_WIDTH)
#define FC_FOR_ISA(name) FC_JOIN(FC_TYPED(name), FC_ISA)
#define FC_UNROLL _Pragma("GCC unroll 16")

#define FC_ROWS 6     /* rows in a tile; each has two registers of sums */
#define FC_SEGMENT 64 /* features are summed in segments of this many, to limit rounding error */
#define FC_UNDERFLOW 1e-30f
#define FC_OVERFLOW 1e30f
#define FC_NEVER 3e38f

/* How to compute a distance matrix. A squared distance from the tile is kept if it lies between `floor` and
 * `ceiling`. Any other is computed again from differences, in double. */
typedef struct {
    int form, condensed, by_products;
    const void *origin;
    double cancellation, floor, ceiling;
} fc_matrix_plan;

/* An array of 4-byte or, if `is_wide`, 8-byte items: floats for distances, or integers for edges. */
typedef struct {
    void *items;
    int is_wide;
} fc_output;

static inline ptrdiff_t fc_min(ptrdiff_t a, ptrdiff_t b) { return a < b ? a : b; }

static inline void fc_write(fc_output out, int64_t index, double value) {
    if (out.is_wide) ((double *)out.items)[index] = value;
    else ((float *)out.items)[index] = (float)value;
}

/* Memory that starts on a cache line. */
static inline void *fc_allocate(size_t count, size_t size) {
    size_t n_bytes;
    void *memory;
    if (__builtin_mul_overflow(count, size, &n_bytes)) return NULL;
    return posix_memalign(&memory, 64, n_bytes ? n_bytes : 1) ? NULL : memory;
}

/* A bound on the float screen's rounding error, as a share of the two rows' squared lengths. */
static inline double fc_screen_error(ptrdiff_t n_features) { return (3.0 * n_features + 16) * 0x1p-24; }

/* A power of two that brings a row of this squared length near length 1. */
static inline double fc_scale_for(double squared_length) {
    int exponent = 0;
    if (squared_length > 1e-250 && squared_length < 1e250) frexp(squared_length, &exponent);
    return ldexp(1, -exponent / 2);
}

/* Whether two squared distances are so close that the order of summation could change their ranking. */
static inline int fc_too_close_to_call(double first, double second, ptrdiff_t n_features) {
    return fabs(first - second) <= (n_features + 2) * 0x1p-51 * first;
}

static inline double fc_in_form(double squared, int form) {
    if (form == FASTCLUST_EUCLIDEAN) return sqrt(squared);
    return form == FASTCLUST_SQEUCLIDEAN ? squared : squared > 4 ? 2 : squared / 2;
}

/* Whether a squared distance survived overflow and underflow, and fits the output. */
static inline int fc_is_faithful(double squared, int form, int is_wide, int rows_are_equal) {
    if (form == FASTCLUST_HALF_SQUARED) return squared < INFINITY;
    if (squared < 1e-290) return rows_are_equal;
    double value = fc_in_form(squared, form);
    return is_wide ? value < INFINITY : value > 1e-40 && value < 3.4e38;
}

/* Where row i's column 0 would be in the flat output. */
static inline int64_t fc_row_origin(int64_t i, int64_t n_columns, int condensed) {
    return i * n_columns - (condensed ? (i + 1) * (i + 2) / 2 : 0);
}

/* 2 for AVX-512, 1 for AVX2, 0 for the portable code. */
static inline int fc_level(void) {
#if FC_X86
    if (__builtin_cpu_supports("avx512f")) return 2;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return 1;
#endif
    return 0;
}

static inline const char *fastclust_instruction_set(void) {
    return fc_level() == 2 ? "avx512" : fc_level() == 1 ? "avx2" : "portable";
}

/* The version of a kernel for the best instruction set that this CPU has. */
#if FC_X86
#define FC_BEST(name)                                                                                        \
    (fc_level() == 2   ? FC_JOIN(FC_TYPED(name), avx512)                                                     \
     : fc_level() == 1 ? FC_JOIN(FC_TYPED(name), avx2)                                                       \
                       : FC_JOIN(FC_TYPED(name), portable))
#else
#define FC_BEST(name) FC_JOIN(FC_TYPED(name), portable)
#endif
