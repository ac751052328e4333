# A module works only in the Python it was built for, and GDB's need not be `python3`. So there is
# one for each Python in PADLENS_PYTHONS, side by side in one package.
set(PADLENS_PYTHONS "" CACHE STRING "More Python interpreters to build the module for")
set(pythons ${PADLENS_PYTHONS})
if(SKBUILD)
  set(package padlens)
  list(APPEND pythons ${Python_EXECUTABLE})
else()
  set(package ${PADLENS_HOME}/python/padlens)
endif()
if(NOT SKBUILD AND NOT CMAKE_CROSSCOMPILING)
  foreach(gdb gdb $ENV{PADLENS_GDB})
    execute_process(
      COMMAND ${gdb} -nx -batch -ex
              "python import sys; print('%s/bin/python%d.%d' % (sys.prefix, *sys.version_info[:2]))"
      OUTPUT_VARIABLE embedded OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
    list(APPEND pythons ${embedded})
  endforeach()
  list(APPEND pythons python3)
endif()

add_custom_target(padlens_python ALL)
find_path(PYBIND11_INCLUDE_DIR pybind11/pybind11.h)
foreach(python ${pythons})
  execute_process(
    COMMAND ${python} -c
            "import sysconfig as s; print(s.get_config_var('EXT_SUFFIX'), s.get_path('include'), sep=';')"
    OUTPUT_VARIABLE facts OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  execute_process(COMMAND ${python} -c "import pybind11; print(pybind11.get_include())"
    OUTPUT_VARIABLE pybind11_headers OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  list(POP_FRONT facts suffix python_headers)
  if(NOT pybind11_headers)
    set(pybind11_headers ${PYBIND11_INCLUDE_DIR})
  endif()
  set(target padlens_module${suffix})
  if(TARGET ${target})
    continue()
  elseif(NOT EXISTS "${python_headers}/Python.h" OR NOT pybind11_headers)
    message(WARNING "No module for ${python}: it needs python3-dev and pybind11-dev")
    continue()
  endif()
  add_library(${target} MODULE module.cpp python_host.cpp binary.cpp instances.cpp
              open_program.cpp)
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME _core SUFFIX ${suffix} UNITY_BUILD ON
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${package})
  target_include_directories(${target} SYSTEM PRIVATE ${python_headers} ${pybind11_headers})
  target_link_libraries(${target} PRIVATE padlens_core)
  if(APPLE)
    target_link_options(${target} PRIVATE LINKER:-undefined,dynamic_lookup)
  endif()
  add_dependencies(padlens_python ${target})
  install(TARGETS ${target} LIBRARY DESTINATION ${package} COMPONENT python)
endforeach()

file(GLOB files CONFIGURE_DEPENDS padlens/*.py padlens/*.pyi padlens/py.typed)
foreach(file ${files})
  cmake_path(GET file FILENAME name)
  configure_file(${file} ${PROJECT_BINARY_DIR}/${package}/${name} COPYONLY)
endforeach()
install(FILES ${files} DESTINATION ${package} COMPONENT python)
