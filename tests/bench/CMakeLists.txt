find_package(nlohmann_json REQUIRED)

# Needs no peer's library, so the GPU bundle can use it too.
add_library(acceld_bench_harness STATIC harness.cc)
target_link_libraries(acceld_bench_harness PUBLIC acceld_shared
                      PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)
# Nothing in it is timed, and its headers are slow to optimize.
target_compile_options(acceld_bench_harness PRIVATE -O0)
