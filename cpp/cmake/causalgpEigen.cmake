# Finds Eigen from the system or from the cmeel-eigen wheel. Asking for a version would reject either 3.4 or 5.
if(NOT TARGET Eigen3::Eigen)
  list(TRANSFORM CMAKE_PREFIX_PATH APPEND /cmeel.prefix OUTPUT_VARIABLE causalgp_eigen_hints)
  find_package(Eigen3 CONFIG REQUIRED HINTS ${causalgp_eigen_hints})
  if(Eigen3_VERSION VERSION_LESS 3.4)
    message(FATAL_ERROR "causalgp needs Eigen 3.4 or later; found ${Eigen3_VERSION}")
  endif()
endif()
