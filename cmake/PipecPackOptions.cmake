# CPack reads this once for each generator.

# The archives unpack into one folder. A Debian package must not have that folder above its /usr.
if(CPACK_GENERATOR STREQUAL "TGZ")
  set(CPACK_COMPONENT_INCLUDE_TOPLEVEL_DIRECTORY ON)
endif()
