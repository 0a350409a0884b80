/* libacceld: the C interface to the acceld daemon. The ABI only grows.
 *
 * Errors    A call returns ACCELD_OK or a code; acceld_last_error() then has the cause. Results are
 *           written only on success.
 * Threads   Any object may be used by many threads at once, but not while or after it is closed.
 * Closing   Objects may be closed in any order, and closing NULL does nothing.
 * fork      A child cannot use its parent's objects (ACCELD_FAILED_PRECONDITION), except to read
 *           and write host memory that was mapped. It can connect for itself.
 * Timeouts  In nanoseconds. 0 only looks; ACCELD_FOREVER, or any negative number, has no limit.
 */
#ifndef ACCELD_ACCELD_H_
#define ACCELD_ACCELD_H_

#include <acceld/parts/core.h>
#include <acceld/parts/graphs.h>
#include <acceld/parts/interop.h>
#include <acceld/parts/modules.h>

#endif /* ACCELD_ACCELD_H_ */
