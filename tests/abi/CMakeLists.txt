add_library(acceld_abi_layout OBJECT layout.c)
target_link_libraries(acceld_abi_layout PRIVATE acceld_client)
target_compile_options(acceld_abi_layout PRIVATE -std=c11 -pedantic)

if(NOT ACCELD_SANITIZE)
  add_test(NAME Abi.LibraryIsThin
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-library $<TARGET_FILE:acceld_client>
                   ${PROJECT_SOURCE_DIR}/clientlib/include/acceld)
endif()
