/* What Cython cannot say: compiler attributes, and which processor this is. */
#include <math.h>

/* Lets the compiler call glibc's vector maths (libmvec). Elsewhere, and for a
   function that this glibc lacks, the same loops call the scalar libm. */
#if defined(ORDBENCH_LIBMVEC) && defined(__GLIBC__) && !defined(__clang__)
#define ORDBENCH_VECTOR __attribute__((simd("notinbranch")))
ORDBENCH_VECTOR double exp(double);
ORDBENCH_VECTOR double log(double);
#if __GLIBC_PREREQ(2, 35)
ORDBENCH_VECTOR double erfc(double);
ORDBENCH_VECTOR double atan(double);
#endif
#endif

typedef double *__restrict ordbench_out;

/* Four times this many sums must fit in the vector registers, beside their operands. */
#if defined(__AVX512F__) || defined(__aarch64__)
#define ORDBENCH_TILE 4
#else
#define ORDBENCH_TILE 2
#endif

#if defined(__GNUC__)
#define ordbench_prefetch(address) __builtin_prefetch(address, 0, 2) /* a read, into L2 */
#else
#define ordbench_prefetch(address) ((void)0)
#endif

#if defined(__GNUC__) && defined(__x86_64__)
#define ORDBENCH_HAS(feature) __builtin_cpu_supports(feature)
#else
#define ORDBENCH_HAS(feature) 0
#endif
#define ordbench_has_avx2() (ORDBENCH_HAS("avx2") && ORDBENCH_HAS("fma"))
#define ordbench_has_avx512() \
    (ORDBENCH_HAS("avx512f") && ORDBENCH_HAS("avx512dq") && ORDBENCH_HAS("avx512vl"))
