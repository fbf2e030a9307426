pipec_add_unit_test(CliTest CompileCacheTest.cpp FormatTest.cpp LINK pipec_cli)
