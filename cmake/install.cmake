# `cmake --install` and CPack, for the targets that are configured. What is installed can be moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
include("${CMAKE_CURRENT_LIST_DIR}/notices.cmake")

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/hunch")
set(generated "${PROJECT_BINARY_DIR}/package")

# Installs hunch_NAME as hunch::NAME, with its public headers, and with the static libraries of ours
# that it links.
function(hunch_install_target target)
  if(NOT TARGET ${target})
    return()
  endif()
  get_target_property(installed ${target} EXPORT_NAME)
  if(installed)
    return()
  endif()
  string(REGEX REPLACE "^hunch_" "" name ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  install(TARGETS ${target} EXPORT hunch)

  get_target_property(headers ${target} INTERFACE_INCLUDE_DIRECTORIES)
  if(headers)
    install(DIRECTORY "${headers}/" TYPE INCLUDE)
    set_property(TARGET ${target} PROPERTY INTERFACE_INCLUDE_DIRECTORIES
                 "$<BUILD_INTERFACE:${headers}>" "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
  endif()

  get_target_property(type ${target} TYPE)
  get_target_property(links ${target} INTERFACE_LINK_LIBRARIES)
  foreach(link IN LISTS links)
    if(type STREQUAL "STATIC_LIBRARY" AND link MATCHES "^(.<LINK_ONLY:)?(hunch_[a-z_]+)")
      hunch_install_target(${CMAKE_MATCH_2})
    endif()
  endforeach()
endfunction()

foreach(name IN ITEMS runtime importer editor_panels c cli editor)
  hunch_install_target(hunch_${name})
endforeach()

install(EXPORT hunch FILE hunch-targets.cmake NAMESPACE hunch:: DESTINATION "${package_folder}")
write_basic_package_version_file("${generated}/hunch-config-version.cmake"
                                 COMPATIBILITY SameMinorVersion)
install(FILES cmake/hunch-config.cmake cmake/hunch_add_model.cmake
              "${generated}/hunch-config-version.cmake" DESTINATION "${package_folder}")

if(TARGET hunch_c)
  file(RELATIVE_PATH pc_prefix "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_PREFIX}")
  string(REGEX REPLACE "/$" "" pc_prefix "${pc_prefix}")
  file(RELATIVE_PATH pc_includedir "${CMAKE_INSTALL_PREFIX}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
  file(RELATIVE_PATH pc_libdir "${CMAKE_INSTALL_PREFIX}" "${CMAKE_INSTALL_FULL_LIBDIR}")
  configure_file(cmake/hunch.pc.in "${generated}/hunch.pc" @ONLY)
  install(FILES "${generated}/hunch.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
endif()

install(FILES CHANGELOG.md LICENSE README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

hunch_gather_notices("${generated}/third-party")
install(DIRECTORY "${generated}/third-party" TYPE DOC)

if(PROJECT_IS_TOP_LEVEL)
  string(TOLOWER "hunch-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${HUNCH_PROCESSOR}"
         CPACK_PACKAGE_FILE_NAME)
  set(CPACK_GENERATOR TGZ)
  if(WIN32)
    set(CPACK_GENERATOR ZIP)
  endif()
  set(CPACK_STRIP_FILES ON)
  set(CPACK_VERBATIM_VARIABLES ON)
  set(CPACK_SOURCE_GENERATOR "")
  include(CPack)
endif()
