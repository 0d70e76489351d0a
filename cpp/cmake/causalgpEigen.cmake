# Finds Eigen from the system or from the cmeel-eigen wheel, which may lie in any of CMAKE_PREFIX_PATH or beside
# an installed causalgp wheel. If there is none, sets causalgp_NOT_FOUND_MESSAGE.
unset(causalgp_NOT_FOUND_MESSAGE)
if(NOT TARGET Eigen3::Eigen)
  set(causalgp_eigen_hints ${CMAKE_PREFIX_PATH} "${CMAKE_CURRENT_LIST_DIR}/../../../..")
  list(TRANSFORM causalgp_eigen_hints APPEND /cmeel.prefix)
  find_package(Eigen3 CONFIG QUIET HINTS ${causalgp_eigen_hints}) # A version here would reject either 3.4 or 5.
  if(NOT Eigen3_FOUND OR Eigen3_VERSION VERSION_LESS 3.4)
    set(causalgp_NOT_FOUND_MESSAGE
      "causalgp needs Eigen 3.4 or later: pip install cmeel-eigen beside the wheel, or install libeigen3-dev")
  endif()
endif()
