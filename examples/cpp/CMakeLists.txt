# A project of its own, which needs gr-renyi installed but not GNU Radio or Python.
cmake_minimum_required(VERSION 3.20)
project(measure_snr CXX)

find_package(renyi 0.1 REQUIRED)
add_executable(measure_snr measure_snr.cc)
target_link_libraries(measure_snr PRIVATE renyi::core)
