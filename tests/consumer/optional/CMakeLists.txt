# A project for which causalgp is optional goes on without it where Eigen is absent, and can learn why.
cmake_minimum_required(VERSION 3.21)
project(optional LANGUAGES CXX)

find_package(causalgp QUIET)
if(causalgp_FOUND OR (causalgp_DIR AND NOT causalgp_NOT_FOUND_MESSAGE MATCHES "needs Eigen"))
  message(FATAL_ERROR "causalgp should be absent for want of Eigen")
endif()
