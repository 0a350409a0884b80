cmake_minimum_required(VERSION 3.22)
project(acceld VERSION 0.1.0 LANGUAGES C CXX)

option(ACCELD_GATEWAY "Build the gRPC gateway and accelctl" ON)
option(ACCELD_CUDA "Build the CUDA backend, if the CUDA Toolkit's headers are found" ON)
option(ACCELD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(ACCELD_BENCH "Build the benchmarks, which need their peers' packages" OFF)
option(ACCELD_WERROR "Treat warnings as errors" OFF)
set(ACCELD_SANITIZE "" CACHE STRING "What to pass to -fsanitize=")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_LINK_DEPENDS_NO_SHARED ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffunction-sections
                    -fdata-sections $<$<BOOL:${ACCELD_WERROR}>:-Werror>)
# g++ 12 sees overlaps in std::string's own code that are not there (GCC bug 105329).
add_compile_options(-Wno-restrict -Wno-unknown-warning-option)
# It would merge a struct's fields into wide loads, which stall on the narrow stores just before.
add_compile_options(-fno-tree-slp-vectorize)
add_link_options(LINKER:--as-needed LINKER:--gc-sections)
if(ACCELD_SANITIZE)
  add_compile_options(-fsanitize=${ACCELD_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${ACCELD_SANITIZE})
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Protobuf REQUIRED)
find_package(absl REQUIRED)
find_package(spdlog REQUIRED)
find_package(CLI11 REQUIRED)

add_subdirectory(proto)
add_subdirectory(backends)
add_subdirectory(clientlib)
add_subdirectory(daemon)
if(ACCELD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
