# Of all this, the client needs only gRPC's framing.
if(SCORING_CLIENT_ONLY)
  scoring_module(http SOURCES grpc_wire.c DEPENDS base)
  return()
endif()

scoring_module(
  http
  SOURCES answer.c
          connection.c
          exchange.c
          grpc_wire.c
          http1.c
          http1_parse.c
          http1_send.c
          http2.c
          http2_memory.c
          http2_receive.c
          http2_send.c
          output.c
          request.c
          service.c
  DEPENDS base llhttp PkgConfig::nghttp2)
