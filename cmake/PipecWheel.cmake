# What differs in a wheel, which holds the install component `python`. See also pyproject.toml.

# A wheel has no symbolic links, so the library's one file bears its soname.
get_target_property(soversion pipec_rt SOVERSION)
set_target_properties(pipec_rt PROPERTIES VERSION ${soversion})

# Libraries outside the system's folders, as conda's are, are found where the build found them.
set_target_properties(pipec_python PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
