# A project of its own, as a user's would be. It is built for this machine's instructions; the library is not.
cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES CXX)

if(CAUSALGP_SOURCE)
  add_subdirectory(${CAUSALGP_SOURCE} causalgp)
else()
  find_package(causalgp 0.1 REQUIRED) # A program that asks for an earlier release gets this one.
endif()
foreach(program example agreement routines)
  add_executable(${program} ${program}.cpp)
  target_link_libraries(${program} PRIVATE causalgp::causalgp)
  target_compile_options(${program} PRIVATE -march=native)
endforeach()

enable_testing()
find_package(Python REQUIRED)
add_test(NAME example COMMAND example)
find_package(LAPACK QUIET)
add_test(NAME routines COMMAND routines $<IF:$<BOOL:${LAPACK_FOUND}>,system,portable>)
add_test(NAME without_eigen COMMAND ${CMAKE_COMMAND} -S ${PROJECT_SOURCE_DIR}/optional -B optional
  -G ${CMAKE_GENERATOR} -Dcausalgp_DIR=${causalgp_DIR} -DCMAKE_DISABLE_FIND_PACKAGE_Eigen3=ON)
add_test(NAME write_case COMMAND Python::Interpreter ${PROJECT_SOURCE_DIR}/write_case.py ${PROJECT_BINARY_DIR})
add_test(NAME agreement COMMAND agreement ${PROJECT_BINARY_DIR})
set_tests_properties(write_case PROPERTIES FIXTURES_SETUP python_case)
set_tests_properties(agreement PROPERTIES FIXTURES_REQUIRED python_case)
