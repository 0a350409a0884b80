/* The header is C, and what programs were compiled against never moves. Compiling is the test. */
#include <acceld/acceld.h>

#define PINNED(type, field, offset) \
  _Static_assert(offsetof(type, field) == (offset), #field " moved")

PINNED(acceld_connect_options, dir, 8);
PINNED(acceld_connect_options, program, 16);
PINNED(acceld_connect_options, timeout_ns, 24);
PINNED(acceld_connect_options, flags, 32);
PINNED(acceld_connect_options, socket, 36);
PINNED(acceld_device_info, uuid, 8);
PINNED(acceld_device_info, vendor, 16);
PINNED(acceld_device_info, name, 24);
PINNED(acceld_device_info, total_bytes, 32);
PINNED(acceld_device_info, used_bytes, 40);
PINNED(acceld_name_info, device, 8);
PINNED(acceld_name_info, size, 16);
PINNED(acceld_name_info, kind, 24);
PINNED(acceld_name_info, writable, 28);
PINNED(acceld_view, offset, 8);
PINNED(acceld_view, size, 16);
PINNED(acceld_view, block, 24);

/* The caller allocates these two, so they cannot grow either. */
_Static_assert(sizeof(acceld_view) == 32, "acceld_view changed");
_Static_assert(sizeof(acceld_token) == 65, "acceld_token changed");
