# Both libraries are static, so that the Python modules need no library path wherever they land.
function(renyi_library name folder headers)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cc)
  add_library(renyi-${name} STATIC ${sources})
  set_target_properties(renyi-${name} PROPERTIES EXPORT_NAME ${name})
  target_compile_features(renyi-${name} PUBLIC cxx_std_17)
  target_include_directories(renyi-${name}
    PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
    PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  if(NOT SKBUILD)
    install(TARGETS renyi-${name} EXPORT renyi-${name})
    install(EXPORT renyi-${name} NAMESPACE renyi:: DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/renyi)
    install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/${headers} TYPE INCLUDE)
  endif()
endfunction()

renyi_library(core core renyi)
target_link_libraries(renyi-core PRIVATE hwy::hwy renyi::fftw $<BUILD_INTERFACE:Eigen3::Eigen>)
target_compile_options(renyi-core PRIVATE -fno-math-errno $<$<CXX_COMPILER_ID:GNU>:-fcx-limited-range>)
if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  # The kernels keep vectors in arrays and structs, which vectors of run-time length don't allow.
  target_compile_definitions(renyi-core
    PRIVATE "HWY_DISABLED_TARGETS=(HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")
endif()
if(NOT SKBUILD)
  include(CMakePackageConfigHelpers)
  write_basic_package_version_file(renyiConfigVersion.cmake COMPATIBILITY SameMinorVersion)
  install(FILES ../cmake/renyiConfig.cmake ../cmake/RenyiDependencies.cmake
                ${CMAKE_CURRENT_BINARY_DIR}/renyiConfigVersion.cmake
          DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/renyi)
endif()

if(Gnuradio_FOUND)
  renyi_library(blocks blocks gnuradio)
  target_link_libraries(renyi-blocks PUBLIC renyi-core gnuradio::gnuradio-runtime PRIVATE gnuradio::gnuradio-digital)
endif()
