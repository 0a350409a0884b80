add_library(acceld_fake_libze MODULE devices.cc empty_tables.c entry.cc lists.cc memory.cc modules.cc)
target_link_libraries(acceld_fake_libze PRIVATE acceld_fake_core acceld_ze_headers)
# The loader closes a driver that finds no device, whose state would then look like a leak.
target_link_options(acceld_fake_libze PRIVATE LINKER:-z,nodelete)
set_target_properties(acceld_fake_libze PROPERTIES
  OUTPUT_NAME ze_fake LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# For fake_ze.h.
add_library(acceld_fake_ze INTERFACE)
target_link_libraries(acceld_fake_ze INTERFACE acceld_fake_fixture)
add_dependencies(acceld_fake_ze acceld_fake_libze)
