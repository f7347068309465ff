# find_package(renyi) gives renyi::core; with COMPONENTS blocks it also gives renyi::blocks.
include("${CMAKE_CURRENT_LIST_DIR}/RenyiDependencies.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/renyi-core.cmake")
if("blocks" IN_LIST renyi_FIND_COMPONENTS)
  find_package(Gnuradio 3.10 REQUIRED COMPONENTS blocks fft filter analog digital)
  include("${CMAKE_CURRENT_LIST_DIR}/renyi-blocks.cmake")
endif()
