# What a program that links the static estimator library needs too.
find_package(hwy REQUIRED)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(RenyiFftw REQUIRED IMPORTED_TARGET fftw3f)
find_library(RENYI_FFTW_THREADS fftw3f_threads HINTS ${RenyiFftw_LIBRARY_DIRS} REQUIRED)
if(NOT TARGET renyi::fftw)
  add_library(renyi::fftw INTERFACE IMPORTED)
  target_link_libraries(renyi::fftw INTERFACE ${RENYI_FFTW_THREADS} PkgConfig::RenyiFftw Threads::Threads
                        ${CMAKE_DL_LIBS})
endif()
