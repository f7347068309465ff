# Deletes the files that the last install from this build folder wrote.
file(STRINGS install_manifest.txt installed ENCODING UTF-8)
foreach(path IN LISTS installed)
  execute_process(COMMAND ${CMAKE_COMMAND} -E rm -f "$ENV{DESTDIR}${path}" COMMAND_ERROR_IS_FATAL ANY)
endforeach()
