pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-pull)
find_library(CIVETWEB_CPP_LIBRARY civetweb-cpp REQUIRED)

add_library(acceld_metrics STATIC exporter.cc)
target_link_libraries(acceld_metrics
  PUBLIC acceld_messages acceld_shared PRIVATE PkgConfig::prometheus ${CIVETWEB_CPP_LIBRARY})
