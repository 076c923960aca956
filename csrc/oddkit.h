/* The library's public face. cffi parses this file too, so it holds no preprocessor lines:
 * include <stdint.h> first. A function that takes options returns an ODD_ status. */

enum { ODD_EUCLIDEAN, ODD_MANHATTAN, ODD_CHEBYSHEV, ODD_COSINE };
enum { ODD_PORTABLE, ODD_NEON, ODD_AVX2, ODD_AVX512 };
enum { ODD_OK, ODD_NO_MEMORY, ODD_INTERRUPTED, ODD_TOO_MANY_EDGES };
enum { ODD_FASTEST, ODD_TREE, ODD_SCAN };

/* Row numbers are 32-bit, and rounding errors stay bounded up to this many columns. */
enum { ODD_MAX_ROWS = 2000000000, ODD_MAX_COLUMNS = 4000000 };

/* Finite values in row order. Under ODD_COSINE they come from odd_unit_rows. */
typedef struct {
    const double *values;
    int64_t rows, columns;
} odd_table;

typedef struct {
    int threads;
    int isa;                  /* the widest instruction set allowed */
    int (*interrupted)(void); /* asked every 50 ms, on the calling thread; may be NULL */
} odd_options;

typedef struct odd_index odd_index;
typedef struct odd_balls odd_balls;
typedef struct odd_edges odd_edges;

/* The instruction set that runs on this processor under a cap. */
int odd_isa(int cap);

/* 0 if a value is NaN or infinite, else 1; the second form uses threads. */
int odd_finite(const double *values, int64_t count);
int odd_all_finite(odd_options options, odd_table table, int *finite);

/* Writes rows of length 1 with one more column, which is 1 for a zero row and 0 for the rest. */
int odd_unit_rows(odd_options options, odd_table table, double *out);

int odd_pairwise(odd_options options, int metric, odd_table x, odd_table y, double *out);

/* The size by size distances within each group of a table's rows, on the calling thread. */
int odd_among(odd_options options, int metric, odd_table table, const int64_t *members,
              int64_t groups, int64_t size, double *out);

/* The index borrows the table's values. Once built it never changes, so threads may share it. */
int odd_index_build(odd_options options, odd_table table, int metric, int engine, odd_index **out);
int odd_index_engine(const odd_index *index);
void odd_index_free(odd_index *index);

/* Each query's k nearest rows, ordered by distance and then by row number. With NULL for the
 * queries' values the indexed rows are the queries, and none is its own neighbour. */
int odd_nearest(odd_options options, const odd_index *index, odd_table queries, int64_t k,
                double *distances, int64_t *indices);

/* The rows no farther from each query than its radius, in the same order. */
int odd_within(odd_options options, const odd_index *index, odd_table queries, const double *radii,
               int64_t max_edges, odd_edges **out);

/* A ball around each indexed row. It borrows the index and the radii. */
int odd_balls_build(odd_options options, const odd_index *index, const double *radii,
                    odd_balls **out);
void odd_balls_free(odd_balls *balls);

/* The rows whose ball holds each query, by distance and then by row number. */
int odd_containing(odd_options options, const odd_balls *balls, odd_table queries,
                   int64_t max_edges, odd_edges **out);

/* Query i's edges go to positions starts[i] up to starts[i + 1]. */
int64_t odd_edges_count(const odd_edges *edges);
int odd_edges_copy(odd_options options, const odd_edges *edges, int64_t *starts, int64_t *indices,
                   double *distances);
void odd_edges_free(odd_edges *edges);
