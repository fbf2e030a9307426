add_subdirectory(Codecs)
add_subdirectory(Kernels)

add_library(pipec_rt_objects OBJECT
  Api/Artifact.cpp
  Api/Batch.cpp
  Api/Loader.cpp
  Api/Resumer.cpp
  Api/Stats.cpp
  Core/BufferPool.cpp
  Core/Chunk.cpp
  Core/ChunkLimit.cpp
  Core/Context.cpp
  Core/CropBox.cpp
  Core/Hints.cpp
  Core/KernelCall.cpp
  Core/KernelLauncher.cpp
  Core/Keys.cpp
  Core/Machine.cpp
  Core/Marks.cpp
  Core/Messages.cpp
  Core/Ownership.cpp
  Core/Parameters.cpp
  Core/Plan.cpp
  Core/Program.cpp
  Core/Results.cpp
  Core/SavedState.cpp
  Core/Scheduler.cpp
  Core/Scope.cpp
  Core/StreamingStage.cpp
  Core/Type.cpp
  Core/Values.cpp
  Sources/Decompressor.cpp
  Sources/File.cpp
  Sources/FixedRecords.cpp
  Sources/Glob.cpp
  Sources/ImageFolder.cpp
  Sources/ImageListing.cpp
  Sources/InputStream.cpp
  Sources/Paths.cpp
  Sources/Range.cpp
  Sources/ReadAhead.cpp
  Stages/Batch.cpp
  Stages/BatchSlots.cpp
  Stages/BufferShuffle.cpp
  Stages/Chain.cpp
  Stages/Concatenate.cpp
  Stages/Deal.cpp
  Stages/IndexShuffle.cpp
  Stages/LastPosition.cpp
  Stages/Map.cpp
  Stages/MergedInputs.cpp
  Stages/Mix.cpp
  Stages/MixChoice.cpp
  Stages/OrderOperators.cpp
  Stages/Part.cpp
  Stages/Pipeline.cpp
  Stages/Read.cpp
  Stages/Repeat.cpp
  Stages/Rows.cpp
  Stages/Sequence.cpp
  Stages/Slice.cpp
  Stages/Split.cpp
  Stages/Zip.cpp)

# Operators on elements, and nested datasets.
target_sources(pipec_rt_objects PRIVATE
  Core/JobGroup.cpp
  Stages/ElementOperators.cpp
  Stages/Enumerate.cpp
  Stages/Filter.cpp
  Stages/IgnoreErrors.cpp
  Stages/Interleave.cpp
  Stages/MixEach.cpp
  Stages/NestedInstance.cpp
  Stages/NestedReaders.cpp
  Stages/NestedStage.cpp
  Stages/OriginTable.cpp
  Stages/Scan.cpp
  Stages/Selection.cpp
)

# Batching, sources of files and slices, and caches.
target_sources(pipec_rt_objects PRIVATE
  Cache/Caches.cpp
  Cache/DiskCache.cpp
  Cache/DiskEntry.cpp
  Cache/Entries.cpp
  Cache/MemoryCache.cpp
  Cache/MemoryStore.cpp
  Cache/Provenance.cpp
  Cache/Record.cpp
  Cache/Recording.cpp
  Cache/Segment.cpp
  Sources/Files.cpp
  Sources/Slices.cpp
  Stages/BatchingOperators.cpp
  Stages/Buckets.cpp
  Stages/Collator.cpp
  Stages/Cutting.cpp
  Stages/InputCursor.cpp
  Stages/Windows.cpp
)

# Files of records.
target_sources(pipec_rt_objects PRIVATE
  Formats/AddressedRecords.cpp
  Formats/ByteSource.cpp
  Formats/FrameInput.cpp
  Formats/IndexCache.cpp
  Formats/Indexing.cpp
  Formats/Npy.cpp
  Formats/NpyHeader.cpp
  Formats/OffsetIndex.cpp
  Formats/Parse.cpp
  Formats/Reader.cpp
  Formats/RecordFiles.cpp
  Formats/StreamedRecords.cpp
  Formats/Tar.cpp
  Formats/TextLines.cpp
  Formats/TfRecord.cpp
  Formats/Utf16.cpp
  Formats/WebDataset.cpp
  Sources/FileSet.cpp
  Sources/OpenFiles.cpp
)

# Tables, JSON Lines, and the inspection of data.
target_sources(pipec_rt_objects PRIVATE
  Inspect/InferBinary.cpp
  Inspect/InferCsv.cpp
  Inspect/InferJson.cpp
  Inspect/Inference.cpp
  Inspect/Inspect.cpp
  Inspect/InspectState.cpp
  Tables/ByteFinder.cpp
  Tables/CellDecoder.cpp
  Tables/CsvColumns.cpp
  Tables/CsvFormat.cpp
  Tables/CsvLayout.cpp
  Tables/CsvLists.cpp
  Tables/CsvNumbers.cpp
  Tables/CsvOptions.cpp
  Tables/CsvParser.cpp
  Tables/CsvSyntax.cpp
  Tables/JsonLinesFormat.cpp
  Tables/RepeatedHeader.cpp
  Tables/Tables.cpp
)

# Externs and tuning.
target_sources(pipec_rt_objects PRIVATE
  Api/Externs.cpp
  Core/ExternCall.cpp
  Core/ExternSite.cpp
  Core/Tuner.cpp
  Sources/ExternReader.cpp
  Sources/ExternSource.cpp
  Sources/ExternStream.cpp
  Sources/ExternTable.cpp
  Stages/ExternOperators.cpp
  Stages/Prefetch.cpp
)

# The C interface.
target_sources(pipec_rt_objects PRIVATE
  C/Batch.cpp
  C/Dlpack.cpp
  C/Error.cpp
  C/Loader.cpp
  C/Options.cpp
  C/Params.cpp
  C/Program.cpp
)
set_source_files_properties(C/Program.cpp PROPERTIES
  COMPILE_DEFINITIONS PIPEC_RELEASE="${PROJECT_VERSION}")

# Stalls, and limits on threads.
target_sources(pipec_rt_objects PRIVATE
  Core/Activity.cpp
  Core/Threads.cpp
  Core/Watchdog.cpp
)

# Delivery to a GPU.
target_sources(pipec_rt_objects PRIVATE
  Cuda/Device.cpp
  Cuda/DeviceMap.cpp
  Cuda/DevicePool.cpp
  Cuda/Driver.cpp
  Cuda/Lease.cpp
  Cuda/Module.cpp
  Cuda/PinnedRing.cpp
  Cuda/Shipment.cpp
  Cuda/ToDevice.cpp
)

# Parsers, and the functions on text.
target_sources(pipec_rt_objects PRIVATE
  Builtins/BuiltinSite.cpp
  Builtins/FileFunctions.cpp
  Builtins/ParseFunctions.cpp
  Builtins/TextFunctions.cpp
  Builtins/Unicode.cpp
  Builtins/Vocabulary.cpp
  Parsers/ExampleParser.cpp
  Parsers/Feature.cpp
  Parsers/JsonDocument.cpp
  Parsers/JsonParser.cpp
  Parsers/KeyTable.cpp
  Parsers/RecordSchema.cpp
  Parsers/Scalars.cpp
)
target_link_libraries(pipec_rt_objects
  PUBLIC ${PIPEC_FARMHASH_LIBRARY} ${PIPEC_SIMDJSON_LIBRARY} ${PIPEC_UTF8PROC_LIBRARY})

# Remote storage. libcurl is loaded at run time, so only its headers are needed.
target_sources(pipec_rt_objects PRIVATE
  Core/Secrets.cpp
  Remote/Attempt.cpp
  Remote/Credentials.cpp
  Remote/Curl.cpp
  Remote/EventLoop.cpp
  Remote/Exchange.cpp
  Remote/HttpClient.cpp
  Remote/Listing.cpp
  Remote/ObjectStores.cpp
  Remote/RemoteObject.cpp
  Remote/RemoteStream.cpp
  Remote/Service.cpp
  Remote/Session.cpp
  Remote/Transfer.cpp
  Remote/Url.cpp
  Remote/WebHdfs.cpp
)
set_source_files_properties(Remote/WebHdfs.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
target_link_libraries(pipec_rt_objects PUBLIC pugixml::pugixml)

target_include_directories(pipec_rt_objects PRIVATE .)
target_compile_options(pipec_rt_objects PRIVATE -fno-semantic-interposition)
target_link_libraries(pipec_rt_objects
  PUBLIC fmt::fmt TBB::tbb Threads::Threads ${PIPEC_ISAL_LIBRARY} ${PIPEC_XXHASH_LIBRARY}
         ${PIPEC_ZSTD_LIBRARY} ${Iconv_LIBRARIES} ${CMAKE_DL_LIBS}
  PRIVATE nlohmann_json::nlohmann_json)
# The plan is parsed once, and optimising the JSON library is slow.
set_source_files_properties(Core/Plan.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)

add_library(pipec_rt SHARED)
add_library(pipec_rt_static STATIC)
foreach(library pipec_rt pipec_rt_static)
  target_link_libraries(${library} PRIVATE pipec_rt_objects pipec_codecs pipec_kernels)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_compile_features(${library} INTERFACE cxx_std_20)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME pipec_rt)
endforeach()
set_target_properties(pipec_rt PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
# TBB's workers outlive any loader, so the library is never unloaded.
target_link_options(pipec_rt PRIVATE LINKER:--no-undefined,-Bsymbolic-functions,-z,nodelete)

set(exports ${CMAKE_CURRENT_BINARY_DIR}/Exports.map)
configure_file(Exports.map.in ${exports} @ONLY)
target_link_options(pipec_rt PRIVATE LINKER:--version-script=${exports})
set_property(TARGET pipec_rt APPEND PROPERTY LINK_DEPENDS ${exports})
