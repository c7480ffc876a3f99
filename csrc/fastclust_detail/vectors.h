/* The vector kernels for one FC_REAL and one FC_ISA, whose registers hold FC_BYTES. */

#if FC_LEVEL == 2
#define FC_ISA avx512
#define FC_BYTES 64
#define FC_FUNCTION static inline __attribute__((target("avx512f")))
#define FC_NATIVE(operation) _mm512_##operation
#define FC_INTEGERS __m512i
#elif FC_LEVEL == 1
#define FC_ISA avx2
#define FC_BYTES 32
#define FC_FUNCTION static inline __attribute__((target("avx2,fma")))
#define FC_NATIVE(operation) _mm256_##operation
#define FC_INTEGERS __m256i
#else
#define FC_ISA portable
#define FC_BYTES FASTCLUST_PORTABLE_BYTES
#define FC_FUNCTION static inline
#endif

#define fc_floats FC_FOR_ISA(fc_floats)
#define fc_doubles FC_FOR_ISA(fc_doubles)
#define fc_ints FC_FOR_ISA(fc_ints)
#define fc_reals FC_FOR_ISA(fc_reals)
typedef float fc_floats __attribute__((vector_size(FC_BYTES), aligned(4), may_alias));
typedef double fc_doubles __attribute__((vector_size(FC_BYTES), aligned(4), may_alias));
typedef int32_t fc_ints __attribute__((vector_size(FC_BYTES), aligned(4), may_alias));
typedef FC_REAL fc_reals __attribute__((vector_size(FC_BYTES), aligned(4), may_alias));

#define FC_COUNT(type) ((int)(FC_BYTES / sizeof(type)))
#define FC_SPLAT(vector_type, scalar) ((scalar) - (vector_type){0})

/* FC_FMA is a multiply-add, which may or may not be fused.
 * FC_MASK packs a comparison into one bit for each 32 bits, so a lane of doubles gives two bits. */
#if FC_LEVEL > 0
#define FC_FMA(a, b, c)                                                                                      \
    ((__typeof__(a))__builtin_choose_expr(                                                                   \
        sizeof((a)[0]) == 4, FC_NATIVE(fmadd_ps)((fc_floats)(a), (fc_floats)(b), (fc_floats)(c)),            \
        FC_NATIVE(fmadd_pd)((fc_doubles)(a), (fc_doubles)(b), (fc_doubles)(c))))
#define FC_SQRT(v)                                                                                           \
    ((fc_reals) __builtin_choose_expr(sizeof(FC_REAL) == 4, FC_NATIVE(sqrt_ps)((fc_floats)(v)),              \
                                      FC_NATIVE(sqrt_pd)((fc_doubles)(v))))
#define FC_LESSER(a, b) ((fc_ints)FC_NATIVE(min_epi32)((FC_INTEGERS)(a), (FC_INTEGERS)(b)))
#define FC_GREATER(a, b) ((fc_ints)FC_NATIVE(max_epi32)((FC_INTEGERS)(a), (FC_INTEGERS)(b)))
#if FC_LEVEL == 2
#define FC_MASK(mask) ((uint32_t)_mm512_test_epi32_mask((__m512i)(mask), (__m512i)(mask)))
#else
#define FC_MASK(mask) ((uint32_t)_mm256_movemask_ps((__m256)(mask)))
#endif
#else
#define FC_FMA(a, b, c) ((a) * (b) + (c))
#define FC_SQRT(v) FC_FOR_ISA(fc_square_roots)(v)
#define FC_LESSER(a, b) (((a) & ((a) < (b))) | ((b) & ~((a) < (b))))
#define FC_GREATER(a, b) (((b) & ((a) < (b))) | ((a) & ~((a) < (b))))
#define FC_MASK(mask) FC_FOR_ISA(fc_mask)((fc_ints)(mask))

FC_FUNCTION fc_reals FC_FOR_ISA(fc_square_roots)(fc_reals values) {
    for (int lane = 0; lane < FC_COUNT(FC_REAL); lane++) values[lane] = (FC_REAL)sqrt(fabs(values[lane]));
    return values;
}

FC_FUNCTION uint32_t FC_FOR_ISA(fc_mask)(fc_ints mask) {
    uint32_t bits = 0;
    for (int lane = 0; lane < FC_COUNT(float); lane++) bits |= mask[lane] & (1u << lane);
    return bits;
}
#endif

#include "tile.h"

#include "farthest.h"
#include "nearest.h"
#include "pairwise.h"

#undef FC_LEVEL
#undef FC_ISA
#undef FC_BYTES
#undef FC_FUNCTION
#undef FC_NATIVE
#undef FC_INTEGERS
#undef FC_FMA
#undef FC_SQRT
#undef FC_LESSER
#undef FC_GREATER
#undef FC_MASK
