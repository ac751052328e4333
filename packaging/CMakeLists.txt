add_custom_command(OUTPUT padlens.1.gz DEPENDS padlens manual.cmake
  COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:padlens> -DVERSION=${PROJECT_VERSION}
          -P ${CMAKE_CURRENT_SOURCE_DIR}/manual.cmake)
add_custom_target(padlens_manual ALL DEPENDS padlens.1.gz)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/padlens.1.gz DESTINATION share/man/man1 COMPONENT main)
install(FILES padlens.bash DESTINATION share/bash-completion/completions RENAME padlens COMPONENT main)
install(FILES _padlens DESTINATION share/zsh/vendor-completions COMPONENT main)
install(FILES ../README.md DESTINATION share/doc/padlens COMPONENT main)
install(DIRECTORY ../docs DESTINATION share/doc/padlens COMPONENT main)

# Only the package may put a file on the system Python's path.
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/padlens.pth "/usr/${PADLENS_HOME}/python\n")
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/padlens.pth DESTINATION lib/python3/dist-packages
        COMPONENT debian EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The padlens project")
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
set(CPACK_COMPONENTS_ALL main python debian)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "lldb | lldb-19 | lldb-22 | lldb-14 | gdb")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "gdb, python3")
include(CPack)
