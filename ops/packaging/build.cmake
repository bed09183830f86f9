# `cmake --install`, and the .deb that `cpack` makes of the same files.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(here ${CMAKE_CURRENT_LIST_DIR})
set(made ${PROJECT_BINARY_DIR}/packaging)
set(data_folder ${CMAKE_INSTALL_DATADIR}/dimkey)
set(cmake_folder ${CMAKE_INSTALL_LIBDIR}/cmake/dimkey)
file(MAKE_DIRECTORY ${made})

add_custom_command(OUTPUT ${made}/dimkey.1.gz
                   COMMAND ${here}/write-man-page $<TARGET_FILE:dimkey> ${made}/dimkey.1.gz
                   DEPENDS dimkey ${here}/write-man-page ${here}/help-to-man.awk)
add_custom_target(man_page ALL DEPENDS ${made}/dimkey.1.gz)

install(TARGETS dimkey)
install(FILES ${made}/dimkey.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${here}/completion.bash RENAME dimkey
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES ${here}/dimkey.service DESTINATION lib/systemd/system)
install(FILES ${here}/serve.conf ops/monitoring/alerts.yml DESTINATION ${data_folder})
install(DIRECTORY proto/dimkey DESTINATION ${data_folder}/proto)
install(FILES CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY docs/ clients/c/examples DESTINATION ${CMAKE_INSTALL_DOCDIR})

install(TARGETS dimkey_shared EXPORT dimkey INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY clients/c/include/ base/include/ TYPE INCLUDE)
install(EXPORT dimkey NAMESPACE dimkey:: FILE dimkey-config.cmake DESTINATION ${cmake_folder})
write_basic_package_version_file(${made}/dimkey-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${made}/dimkey-config-version.cmake DESTINATION ${cmake_folder})

# conda-forge's GCC writes its own folder into all that it links. What is installed must load the
# system's libraries, and none from the home of whoever built it.
if(NOT CMAKE_INSTALL_RPATH)
  foreach(file ${CMAKE_INSTALL_BINDIR}/$<TARGET_FILE_NAME:dimkey>
               ${CMAKE_INSTALL_LIBDIR}/$<TARGET_FILE_NAME:dimkey_shared>)
    install(CODE "
      cmake_path(APPEND CMAKE_INSTALL_PREFIX \"${file}\" OUTPUT_VARIABLE file)
      file(RPATH_REMOVE FILE \"\$ENV{DESTDIR}\${file}\")")
  endforeach()
endif()

# Paths in dimkey.pc are relative to it, so that it holds under any prefix.
file(RELATIVE_PATH library_to_headers ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(${here}/dimkey.pc.in ${made}/dimkey.pc @ONLY)
install(FILES ${made}/dimkey.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The dimkey project")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "The dimkey command and server, and the C client library.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "passwd, tzdata")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ca-certificates, tzdata-legacy")
file(GLOB CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${here}/debian/*)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
