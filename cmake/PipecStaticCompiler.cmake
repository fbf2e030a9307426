# Links the pipec command against the archives of MLIR, LLVM and LLD, so that it runs where their
# packages are absent. Only the link changes: the objects are those of any other build.

foreach(name MLIRIR LLVMCore lldELF)
  if(NOT EXISTS ${LLVM_LIBRARY_DIR}/lib${name}.a)
    message(WARNING "${LLVM_LIBRARY_DIR} has no lib${name}.a, so the pipec command will need the "
                    "shared libraries of MLIR and LLVM.")
    return()
  endif()
endforeach()

# The packages' own targets all lead to the shared LLVM, so the archives are named as files.
foreach(target pipec_mlir pipec_target)
  get_target_property(libraries ${target} INTERFACE_LINK_LIBRARIES)
  list(REMOVE_ITEM libraries MLIR LLVM lldELF lldCommon)
  set_property(TARGET ${target} PROPERTY INTERFACE_LINK_LIBRARIES ${libraries})
endforeach()

get_property(mlir_libraries GLOBAL PROPERTY MLIR_ALL_LIBS)
set(archives)
foreach(name IN LISTS mlir_libraries LLVM_AVAILABLE_LIBS ITEMS lldELF lldCommon)
  if(EXISTS ${LLVM_LIBRARY_DIR}/lib${name}.a)
    list(APPEND archives ${LLVM_LIBRARY_DIR}/lib${name}.a)
  endif()
endforeach()
list(JOIN archives , archives)
target_link_libraries(pipec_mlir INTERFACE
  "$<LINK_GROUP:RESCAN,${archives}>" ZLIB::ZLIB ${PIPEC_ZSTD_LIBRARY} ${CMAKE_DL_LIBS})

set(unused_back_ends ${LLVM_TARGETS_TO_BUILD})
list(REMOVE_ITEM unused_back_ends X86 NVPTX)
list(TRANSFORM unused_back_ends REPLACE ".+" "LEAVE_OUT(\\0)")
list(JOIN unused_back_ends "\n" unused_back_ends)
configure_file(${CMAKE_CURRENT_LIST_DIR}/StaticCompiler.c.in StaticCompiler.c @ONLY)

foreach(tool pipec pipe-opt)
  target_sources(${tool} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/StaticCompiler.c)
  target_link_options(${tool} PRIVATE LINKER:--gc-sections,--as-needed)
  # GNU ld works too, but searches so many archives slowly.
  if(EXISTS ${LLVM_TOOLS_BINARY_DIR}/ld.lld)
    target_link_options(${tool} PRIVATE -fuse-ld=lld -B${LLVM_TOOLS_BINARY_DIR})
  endif()
endforeach()
