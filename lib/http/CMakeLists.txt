# Of all this, the client needs only gRPC's framing.
if(SCORING_CLIENT_ONLY)
  scoring_module(http SOURCES grpc_wire.c DEPENDS base)
  return()
endif()

scoring_module(http DEPENDS base llhttp PkgConfig::nghttp2)
