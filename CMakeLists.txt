cmake_minimum_required(VERSION 3.21)
project(causalgp VERSION 0.2.0 LANGUAGES CXX)

option(CAUSALGP_PYTHON "Build the Python modules" OFF)
option(CAUSALGP_TESTS "Build the C++ tests" OFF)
option(CAUSALGP_BENCHMARK "Build the C++ benchmark" OFF)
option(CAUSALGP_SANITIZE "Use the address, undefined-behaviour and thread sanitizers" OFF)
# A wheel takes its routines from SciPy at run time, and must not depend on the build machine's.
include(CMakeDependentOption)
cmake_dependent_option(CAUSALGP_SYSTEM_LAPACK "Use the system's LAPACK if there is one" ON "NOT CAUSALGP_PYTHON" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
add_compile_options(-Wall -Wextra -Wpedantic)

include(cpp/cmake/causalgpEigen.cmake)
if(causalgp_NOT_FOUND_MESSAGE)
  message(FATAL_ERROR ${causalgp_NOT_FOUND_MESSAGE})
endif()
find_package(Threads REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS cpp/src/*.cpp)
add_library(causalgp ${sources})
add_library(causalgp::causalgp ALIAS causalgp)
target_compile_features(causalgp PUBLIC cxx_std_17)
target_include_directories(causalgp
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cpp/include> $<INSTALL_INTERFACE:include>
  PRIVATE cpp/src)
target_link_libraries(causalgp PUBLIC Eigen3::Eigen PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(causalgp PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_EXTENSIONS OFF VERSION ${PROJECT_VERSION} SOVERSION 0.2)
set_source_files_properties(cpp/src/kernels/vector_loops.cpp PROPERTIES
  COMPILE_OPTIONS "-O3;-fno-trapping-math;-fno-math-errno;-ffp-contract=fast")
# The first two decide for themselves what they see of Eigen, and a program may replace the third as it links.
set_source_files_properties(cpp/src/kernels/vector_loops.cpp cpp/src/linalg/portable.cpp
  cpp/src/linalg/default_routines.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON)
if(CAUSALGP_SANITIZE)
  target_compile_options(causalgp PUBLIC -fsanitize=address,undefined -fno-sanitize-recover=all)
  target_link_options(causalgp PUBLIC -fsanitize=address,undefined)
endif()

set(CAUSALGP_LINKS_LAPACK OFF)
if(CAUSALGP_SYSTEM_LAPACK)
  find_package(LAPACK)
  if(LAPACK_FOUND)
    set(CAUSALGP_LINKS_LAPACK ON)
    target_compile_definitions(causalgp PRIVATE CAUSALGP_SYSTEM_LAPACK)
    target_link_libraries(causalgp PRIVATE LAPACK::LAPACK)
  endif()
endif()

if(CAUSALGP_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
  foreach(module core matching policy)
    pybind11_add_module(_${module} NO_EXTRAS cpp/bindings/${module}.cpp)
    target_link_libraries(_${module} PRIVATE causalgp)
    install(TARGETS _${module} DESTINATION .)
  endforeach()
  add_library(system_routines OBJECT cpp/src/linalg/default_routines.cpp)
  target_compile_features(system_routines PRIVATE cxx_std_17)
  target_compile_definitions(system_routines PRIVATE CAUSALGP_SYSTEM_LAPACK)
  target_include_directories(system_routines PRIVATE cpp/include)
  set_target_properties(system_routines PROPERTIES POSITION_INDEPENDENT_CODE ON UNITY_BUILD OFF)
  install(TARGETS system_routines EXPORT causalgpTargets OBJECTS DESTINATION lib)
endif()

if(CAUSALGP_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
endif()
if(CAUSALGP_BENCHMARK)
  add_executable(causalgp_benchmark benchmarks/native.cpp)
  target_link_libraries(causalgp_benchmark PRIVATE causalgp)
endif()

include(CMakePackageConfigHelpers)
configure_package_config_file(cpp/cmake/causalgpConfig.cmake.in causalgpConfig.cmake
  INSTALL_DESTINATION lib/cmake/causalgp)
write_basic_package_version_file(causalgpConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(TARGETS causalgp EXPORT causalgpTargets ARCHIVE DESTINATION lib LIBRARY DESTINATION lib)
install(DIRECTORY cpp/include/ DESTINATION include)
install(EXPORT causalgpTargets NAMESPACE causalgp:: DESTINATION lib/cmake/causalgp)
install(FILES cpp/cmake/causalgpEigen.cmake ${PROJECT_BINARY_DIR}/causalgpConfig.cmake
  ${PROJECT_BINARY_DIR}/causalgpConfigVersion.cmake DESTINATION lib/cmake/causalgp)
