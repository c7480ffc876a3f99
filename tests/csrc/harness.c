/* Holds the public C functions to brute force, on ragged shapes whose arrays end where a page does. */

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fastclust.h"

#define CHECK(condition)                                                                                     \
    if (!(condition)) {                                                                                      \
        printf("line %d: %s\n", __LINE__, #condition), exit(1);                                              \
    }

/* The page after this memory cannot be touched. */
static void *guarded(size_t n_bytes) {
    size_t page = sysconf(_SC_PAGESIZE), size = (n_bytes / page + 1) * page;
    char *memory = mmap(NULL, size + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(memory != MAP_FAILED && !mprotect(memory + size, page, PROT_NONE));
    return memory + size - n_bytes;
}

/* Small whole numbers with an offset: ties abound, and every sum is exact. */
#define DEFINE_CHECKS(real, width)                                                                           \
    static double squared_##width(const real *x, const real *y, int d) {                                     \
        double sum = 0;                                                                                      \
        while (d--) sum += (x[d] - y[d]) * (x[d] - y[d]);                                                    \
        return sum;                                                                                          \
    }                                                                                                        \
    static void check_##width(int n, int k, int d) {                                                         \
        real *X = guarded(n * d * sizeof(real)), *centers = guarded(k * d * sizeof(real));                   \
        real *distances = guarded(n * sizeof(real)), *matrix = guarded(n * k * sizeof(real));                \
        int32_t *labels = guarded(n * sizeof(int32_t));                                                      \
        for (int at = 0; at < n * d; at++) X[at] = 30000 + rand() % 4;                                       \
        for (int at = 0; at < k * d; at++) centers[at] = 30000 + rand() % 4;                                 \
        double diameter, widest = 0;                                                                         \
        int64_t pair[2], first[2] = {0, 0};                                                                  \
        CHECK(!fastclust_assign_##width(X, n, centers, k, d, FASTCLUST_SQEUCLIDEAN, labels, distances));     \
        CHECK(!fastclust_pairwise_distances_##width(X, n, centers, k, d, FASTCLUST_EUCLIDEAN, matrix));      \
        CHECK(!fastclust_diameter_##width(X, n, d, FASTCLUST_SQEUCLIDEAN, &diameter, pair));                 \
        for (int i = 0; i < n; i++) {                                                                        \
            CHECK(distances[i] == squared_##width(X + i * d, centers + labels[i] * d, d));                   \
            for (int j = 0; j < k; j++) {                                                                    \
                double squared = squared_##width(X + i * d, centers + j * d, d);                             \
                CHECK(j < labels[i] ? squared > distances[i] : squared >= distances[i]);                     \
                CHECK(fabs(matrix[i * k + j] - sqrt(squared)) <=                                             \
                      (sizeof(real) == 4 ? 1e-4 : 1e-10) * sqrt(squared));                                   \
            }                                                                                                \
            for (int j = i; j < n; j++)                                                                      \
                if (squared_##width(X + i * d, X + j * d, d) > widest)                                       \
                    widest = squared_##width(X + i * d, X + j * d, d), first[0] = i, first[1] = j;           \
        }                                                                                                    \
        CHECK(diameter == widest && pair[0] == first[0] && pair[1] == first[1]);                             \
        X[n * d - 1] = NAN;                                                                                  \
        CHECK(fastclust_assign_##width(X, n, centers, k, d, 0, labels, distances) == FASTCLUST_BAD_VALUE);   \
        CHECK(fastclust_pairwise_distances_##width(X, n, centers, k, d, 0, matrix) == FASTCLUST_BAD_VALUE);  \
        CHECK(fastclust_diameter_##width(X, n, d, 0, &diameter, pair) == FASTCLUST_BAD_VALUE);               \
        CHECK(fastclust_diameter_##width(X, 0, d, 0, &diameter, pair) == FASTCLUST_BAD_ARGUMENT);            \
    }
DEFINE_CHECKS(float, f32)
DEFINE_CHECKS(double, f64)

static void check_edges(int permute) {
    enum { N_VERTICES = 40011, N_EDGES = 40001 + 7 * 3001 };
    const int64_t degrees[] = {1, 0, 3001}, counts[] = {40001, 3, 7};
    const uint64_t keys[] = {1, 2, 3, 4};
    int32_t *source = guarded(N_EDGES * 4), *target = guarded(N_EDGES * 4), *seen = guarded(N_VERTICES * 4);
    CHECK(fastclust_power_law_edges(degrees, counts, 3, permute, keys, source, target, N_EDGES - 1) ==
          FASTCLUST_BAD_ARGUMENT);
    CHECK(!fastclust_power_law_edges(degrees, counts, 3, permute, keys, source, target, N_EDGES));
    int n_leaves = 0, n_hubs = 0;
    for (int edge = 0; edge < N_EDGES; edge++) seen[target[edge]]++;
    for (int vertex = 0; vertex < N_VERTICES; vertex++)
        n_leaves += seen[vertex] == 1, n_hubs += seen[vertex] == 3001;
    CHECK(n_leaves == 40001 && n_hubs == 7);
}

int main(void) {
    const int sizes[] = {1, 5, 17, 33, 131, 401}, widths[] = {1, 3, 8, 13, 67};
    for (int n = 0; n < 6; n++)
        for (int k = 0; k < 5; k++)
            for (int d = 0; d < 5; d++)
                check_f32(sizes[n], sizes[k], widths[d]), check_f64(sizes[n], sizes[k], widths[d]);
    for (int permute = 0; permute < 4; permute++) check_edges(permute);
    CHECK(fc_row_origin(69998, 70000, 1) + 69999 == 2449964999);
    CHECK(fc_row_origin(69999, 70000, 0) + 69999 == 4899999999);
    puts("passed");
}
