pipec_add_compiler_library(pipec_pipe_transforms
  CacheSplit.cpp
  DropVaryingCaches.cpp
  EliminateDeadFields.cpp
  FuseMapBatch.cpp
  FuseMaps.cpp
  HoistCache.cpp
  Inline.cpp
  InsertPrefetch.cpp
  Pipeline.cpp
  PushCrop.cpp
  RowFunction.cpp
  Simplify.cpp
  LINK pipec_pipe_utils)
