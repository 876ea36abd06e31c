/* Checks, small models and an allocation counter for the C API's tests. */
#ifndef SUPPORT_H
#define SUPPORT_H

#include "hunch/hunch.h"

#define CHECK(condition) check((condition) != 0, #condition, __FILE__, __LINE__)
#define OK(call) CHECK((call) == HUNCH_OK)
#define FAILS(call, status, cause) CHECK((call) == (status) && last_error_has(cause))

/* Ends the program if the check failed. */
void check(int passed, const char* what, const char* file, int line);
int last_error_has(const char* cause);

/* y = TYPE(x, memory), all float32 [batch, 2]. With a domain, the node has the float attribute
 * `factor`, which is 3. */
hunch_model binary_model(const char* domain, const char* type);
hunch_binding input_of(hunch_handle owner, const char* name);
hunch_binding output_of(hunch_handle owner, const char* name);
/* float32 [rows, 2] */
hunch_view rows_of(const float* data, int64_t rows);
/* Whether `view` is float32 [1, 2] with these values. */
int holds(const hunch_view* view, float first, float second);

/* All at once; returns when they have ended. */
void run_on_several_threads(void (*body)(void));

/* Calls of malloc and its kin so far, or always 0 where they cannot be counted. */
long heap_allocations(void);

void test_errors(void);
void test_assets(const char* scratch_file);
void test_defaults(const char* models);
void test_falling_back(void);
void test_devices(void);
void test_runs(const char* scratch_file);

#endif
