add_subdirectory(Codecs)
add_subdirectory(Kernels)

add_library(pipec_rt_objects OBJECT
  Api/Artifact.cpp
  Api/Batch.cpp
  Api/Externs.cpp
  Api/Loader.cpp
  Api/Profiler.cpp
  Api/Program.cpp
  Api/Resumer.cpp
  Api/Stats.cpp
  Builtins/FileFunctions.cpp
  Builtins/ImageFunctions.cpp
  Builtins/ParseFunctions.cpp
  Builtins/SiteMakers.cpp
  Builtins/TextFunctions.cpp
  Builtins/Unicode.cpp
  C/Batch.cpp
  C/Dlpack.cpp
  C/Error.cpp
  C/Loader.cpp
  C/Options.cpp
  C/Params.cpp
  C/Profile.cpp
  C/Program.cpp
  Cache/Caches.cpp
  Cache/DiskCache.cpp
  Cache/DiskEntry.cpp
  Cache/Entries.cpp
  Cache/ImageBudget.cpp
  Cache/MemoryCache.cpp
  Cache/MemoryStore.cpp
  Cache/Provenance.cpp
  Cache/Record.cpp
  Cache/Recording.cpp
  Cache/Segment.cpp
  Core/Activity.cpp
  Core/BufferPool.cpp
  Core/CellTable.cpp
  Core/Chunk.cpp
  Core/ChunkLimit.cpp
  Core/Context.cpp
  Core/CropBox.cpp
  Core/ExternCall.cpp
  Core/ExternSite.cpp
  Core/Hints.cpp
  Core/JobGroup.cpp
  Core/KernelCall.cpp
  Core/KernelLauncher.cpp
  Core/KernelServices.cpp
  Core/Keys.cpp
  Core/Machine.cpp
  Core/Marks.cpp
  Core/Messages.cpp
  Core/Metering/CallTimer.cpp
  Core/Metering/Charge.cpp
  Core/Metering/History.cpp
  Core/Metering/Ledger.cpp
  Core/Metering/Metered.cpp
  Core/Metering/NewMemory.cpp
  Core/Metering/Place.cpp
  Core/Metering/Reading.cpp
  Core/Metering/Recorder.cpp
  Core/OperatorTable.cpp
  Core/Ownership.cpp
  Core/Parameters.cpp
  Core/Plan.cpp
  Core/Results.cpp
  Core/Rows.cpp
  Core/SavedState.cpp
  Core/Scheduler.cpp
  Core/Scope.cpp
  Core/Secrets.cpp
  Core/StreamingStage.cpp
  Core/Threads.cpp
  Core/Tuner.cpp
  Core/Type.cpp
  Core/Url.cpp
  Core/Values.cpp
  Core/Watchdog.cpp
  Core/WorkingFolder.cpp
  Cuda/Device.cpp
  Cuda/DeviceMap.cpp
  Cuda/DevicePool.cpp
  Cuda/Driver.cpp
  Cuda/Lease.cpp
  Cuda/Module.cpp
  Cuda/PinnedRing.cpp
  Cuda/Shipment.cpp
  Cuda/ToDevice.cpp
  Formats/AddressedRecords.cpp
  Formats/ByteSource.cpp
  Formats/FixedRecords.cpp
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
  Formats/Vocabulary.cpp
  Formats/WebDataset.cpp
  Inspect/InferBinary.cpp
  Inspect/InferCsv.cpp
  Inspect/InferJson.cpp
  Inspect/Inference.cpp
  Inspect/Inspect.cpp
  Inspect/InspectState.cpp
  Operators/GroupingOperators.cpp
  Operators/Inputs.cpp
  Operators/OrderOperators.cpp
  Operators/Pipeline.cpp
  Operators/SourceOperators.cpp
  Operators/TransformOperators.cpp
  Parsers/ExampleParser.cpp
  Parsers/Feature.cpp
  Parsers/JsonDocument.cpp
  Parsers/JsonParser.cpp
  Parsers/KeyTable.cpp
  Parsers/RecordSchema.cpp
  Parsers/Scalars.cpp
  Parsers/Varints.cpp
  Profile/Advice.cpp
  Profile/Bottleneck.cpp
  Profile/Forecast.cpp
  Profile/Json.cpp
  Profile/Judgement.cpp
  Profile/Lanes.cpp
  Profile/Table.cpp
  Profile/Timeline.cpp
  Profile/Trace.cpp
  Profile/Wording.cpp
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
  Remote/WebHdfs.cpp
  Sources/Decompressor.cpp
  Sources/ExternReader.cpp
  Sources/ExternSource.cpp
  Sources/ExternStream.cpp
  Sources/ExternTable.cpp
  Sources/File.cpp
  Sources/FileSet.cpp
  Sources/Files.cpp
  Sources/Glob.cpp
  Sources/ImageFolder.cpp
  Sources/ImageListing.cpp
  Sources/InputStream.cpp
  Sources/OpenFiles.cpp
  Sources/Paths.cpp
  Sources/Range.cpp
  Sources/ReadAhead.cpp
  Sources/Slices.cpp
  Stages/Batch.cpp
  Stages/BatchSlots.cpp
  Stages/Buckets.cpp
  Stages/BufferShuffle.cpp
  Stages/Builder.cpp
  Stages/Chain.cpp
  Stages/Collator.cpp
  Stages/Concatenate.cpp
  Stages/Cutting.cpp
  Stages/Deal.cpp
  Stages/Enumerate.cpp
  Stages/Filter.cpp
  Stages/IgnoreErrors.cpp
  Stages/IndexShuffle.cpp
  Stages/InputCursor.cpp
  Stages/Interleave.cpp
  Stages/LastPosition.cpp
  Stages/Map.cpp
  Stages/MergedInputs.cpp
  Stages/Mix.cpp
  Stages/MixChoice.cpp
  Stages/MixEach.cpp
  Stages/NestedInstance.cpp
  Stages/NestedReaders.cpp
  Stages/NestedStage.cpp
  Stages/OriginTable.cpp
  Stages/Part.cpp
  Stages/Prefetch.cpp
  Stages/Read.cpp
  Stages/Repeat.cpp
  Stages/RowTable.cpp
  Stages/Scan.cpp
  Stages/Selection.cpp
  Stages/Sequence.cpp
  Stages/Slice.cpp
  Stages/Split.cpp
  Stages/Windows.cpp
  Stages/Zip.cpp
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
  Tables/Tables.cpp)

set_source_files_properties(C/Program.cpp PROPERTIES
  COMPILE_DEFINITIONS PIPEC_RELEASE="${PROJECT_VERSION}")
target_link_libraries(pipec_rt_objects
  PUBLIC ${PIPEC_FARMHASH_LIBRARY} ${PIPEC_SIMDJSON_LIBRARY} ${PIPEC_UTF8PROC_LIBRARY})
set_source_files_properties(Remote/WebHdfs.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
target_link_libraries(pipec_rt_objects PUBLIC pugixml::pugixml)

target_include_directories(pipec_rt_objects PRIVATE .)
target_compile_options(pipec_rt_objects PRIVATE -fno-semantic-interposition)
# libcurl is loaded at run time, so only its headers are needed.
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
