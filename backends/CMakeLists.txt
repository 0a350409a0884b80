# What libacceld links: each vendor's symbols and mapping.
add_library(acceld_mapping STATIC mapping.cc)
target_link_libraries(acceld_mapping PUBLIC acceld_shared ${CMAKE_DL_LIBS})

add_library(acceld_elf STATIC elf.cc)
target_link_libraries(acceld_elf PUBLIC acceld_shared)

# What workers and monitors link. Each vendor's folder adds its sources.
add_library(acceld_backends STATIC batch.cc batch_stream.cc launch_limits.cc registry.cc)
target_link_libraries(acceld_backends PUBLIC acceld_elf acceld_mapping)

add_subdirectory(cuda)
add_subdirectory(gpu)
add_subdirectory(hip)
add_subdirectory(host)
add_subdirectory(level_zero)
