if(PYTHON_EXECUTABLE AND NOT Python_EXECUTABLE)
  set(Python_EXECUTABLE ${PYTHON_EXECUTABLE})
endif()
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)

if(Gnuradio_FOUND)
  # Only the pybind11 that GNU Radio was built with sees its types, so pass over any copy from pip.
  get_target_property(gnuradio_headers gnuradio::gnuradio-runtime INTERFACE_INCLUDE_DIRECTORIES)
  list(TRANSFORM gnuradio_headers APPEND /.. OUTPUT_VARIABLE gnuradio_prefixes)
  find_package(pybind11 REQUIRED CONFIG NO_PACKAGE_ROOT_PATH NO_CMAKE_PATH HINTS ${gnuradio_prefixes})
  # conda-forge's GNU Radio blanks two parts of pybind11's ABI tag, and the tags must be equal.
  file(STRINGS ${Gnuradio_DIR}/GrPybind.cmake blanked REGEX "PYBIND11_BUILD_ABI=\"\"")
  if(blanked)
    add_compile_definitions(PYBIND11_COMPILER_TYPE="" PYBIND11_BUILD_ABI="")
  endif()
else()
  find_package(pybind11 REQUIRED CONFIG)
endif()

if(SKBUILD)
  set(RENYI_PYTHON_DIR ${SKBUILD_PLATLIB_DIR})
elseif(NOT RENYI_PYTHON_DIR)
  execute_process(
    COMMAND ${Python_EXECUTABLE} ${PROJECT_SOURCE_DIR}/cmake/python_dir.py ${CMAKE_INSTALL_PREFIX}
    OUTPUT_VARIABLE RENYI_PYTHON_DIR OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
endif()

function(renyi_module name package)
  file(GLOB sources CONFIGURE_DEPENDS bindings/${name}/*.cc)
  pybind11_add_module(_${name} NO_EXTRAS ${sources})
  # One translation unit: pybind11's headers cost more to compile than the bindings do.
  set_target_properties(_${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 INSTALL_RPATH_USE_LINK_PATH ON)
  target_compile_options(_${name} PRIVATE -O1)
  target_include_directories(_${name} PRIVATE bindings)
  target_link_libraries(_${name} PRIVATE renyi-${name})
  install(TARGETS _${name} DESTINATION ${RENYI_PYTHON_DIR}/${package})
  install(DIRECTORY ${package}/ DESTINATION ${RENYI_PYTHON_DIR}/${package} PATTERN __pycache__ EXCLUDE)
endfunction()

renyi_module(core renyi)
if(Gnuradio_FOUND)
  renyi_module(blocks gnuradio/renyi)
  target_include_directories(_blocks PRIVATE ../lib)
  target_link_libraries(_blocks PRIVATE gnuradio::gnuradio-filter)
endif()

# pip writes its own launcher.
if(NOT SKBUILD)
  cmake_path(ABSOLUTE_PATH RENYI_PYTHON_DIR BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE packages)
  cmake_path(RELATIVE_PATH packages BASE_DIRECTORY ${CMAKE_INSTALL_FULL_BINDIR})
  configure_file(gr-renyi.in gr-renyi @ONLY)
  install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/gr-renyi TYPE BIN)
endif()
