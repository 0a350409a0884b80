/* The header is C, and what programs were compiled against never moves. Compiling is the test. */
#include <acceld/acceld.h>

#define PINNED(type, field, offset) \
  _Static_assert(offsetof(type, field) == (offset), #field " moved")

PINNED(acceld_connect_options, dir, 8);
PINNED(acceld_connect_options, program, 16);
PINNED(acceld_connect_options, timeout_ns, 24);
PINNED(acceld_connect_options, flags, 32);
PINNED(acceld_connect_options, socket, 36);
PINNED(acceld_connect_options, group, 40);
PINNED(acceld_connect_options, kernel_timeout_ns, 48);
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
PINNED(acceld_geometry, block, 12);
PINNED(acceld_geometry, shared_bytes, 24);
PINNED(acceld_argument, view, 8);
PINNED(acceld_argument, data, 40);
PINNED(acceld_argument, size, 48);
PINNED(acceld_node_spec, after, 8);
PINNED(acceld_node_spec, after_count, 16);
PINNED(acceld_node_spec, label, 24);
PINNED(acceld_device_pair, to, 8);
PINNED(acceld_bound_value, value, 8);
PINNED(acceld_bindings, view_count, 8);
PINNED(acceld_bindings, values, 16);
PINNED(acceld_bindings, value_count, 24);
PINNED(acceld_pointer_info, device, 8);
PINNED(acceld_pointer_info, base, 16);
PINNED(acceld_pointer_info, view, 24);
PINNED(acceld_pointer_info, offset, 56);

/* The caller allocates these, so they cannot grow either. */
_Static_assert(sizeof(acceld_view) == 32, "acceld_view changed");
_Static_assert(sizeof(acceld_pointer_info) == 64, "acceld_pointer_info changed");
_Static_assert(sizeof(acceld_token) == 65, "acceld_token changed");
_Static_assert(sizeof(acceld_geometry) == 28, "acceld_geometry changed");
_Static_assert(sizeof(acceld_argument) == 56, "acceld_argument changed");
_Static_assert(sizeof(acceld_node_spec) == 32, "acceld_node_spec changed");
_Static_assert(sizeof(acceld_device_pair) == 16, "acceld_device_pair changed");
_Static_assert(sizeof(acceld_bound_value) == 16, "acceld_bound_value changed");
_Static_assert(sizeof(acceld_bindings) == 32, "acceld_bindings changed");
