// Combines two scalars of any type, as kernels/reference/call.h does. The first operand x says
// whether they are real.

#if x_IS_REAL
#define SUM(a, b) ((a) + (b))
#define PRODUCT(a, b) ((a) * (b))
#define LOWEST (-INFINITY)
#define HIGHEST INFINITY
#else
#define SUM(a, b) ((ulong)(a) + (ulong)(b))
#define PRODUCT(a, b) ((ulong)(a) * (ulong)(b))
#define HIGHEST ((x_type)(ULONG_MAX >> (64 - 8 * sizeof(x_type) + x_IS_SIGNED)))
#define LOWEST ((x_type)~HIGHEST)
#endif

// NaN wins.
#define LARGER(a, b) ((a) != (a) || (a) > (b) ? (a) : (b))
#define SMALLER(a, b) ((a) != (a) || (a) < (b) ? (a) : (b))
