# What libacceld links: each vendor's symbols and mapping.
add_library(acceld_mapping STATIC mapping.cc)
target_link_libraries(acceld_mapping PUBLIC acceld_shared ${CMAKE_DL_LIBS})
# None of it runs for each command, and libacceld is to stay thin.
if(NOT ACCELD_SANITIZE)
  target_compile_options(acceld_mapping PRIVATE $<$<CONFIG:Release>:-Os>)
endif()

add_library(acceld_elf STATIC elf.cc)
target_link_libraries(acceld_elf PUBLIC acceld_shared)

# What workers and monitors link. Each vendor's folder adds its sources.
add_library(acceld_backends STATIC batch.cc batch_stream.cc launch_limits.cc registry.cc)
target_link_libraries(acceld_backends PUBLIC acceld_elf acceld_mapping)

# For a backend that needs its vendor's headers. Given a reason, the folder's left_out.cc takes the
# backend's place. Otherwise it is only compiled, so that the compiler and the linter still see it.
function(acceld_leave_out_if reason title macro)
  set(target acceld_mapping)
  if(reason)
    message(NOTICE "This build leaves ${title} out: ${reason}.")
  else()
    string(TOLOWER ${macro} target)
    add_library(${target} OBJECT)
    target_link_libraries(${target} PRIVATE acceld_mapping)
  endif()
  target_sources(${target} PRIVATE left_out.cc)
  target_compile_definitions(${target} PRIVATE ${macro}="${reason}")
endfunction()

add_subdirectory(cuda)
add_subdirectory(gpu)
add_subdirectory(hip)
add_subdirectory(host)
add_subdirectory(level_zero)
