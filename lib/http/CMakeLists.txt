scoring_module(http SOURCES grpc_wire.c DEPENDS base)
