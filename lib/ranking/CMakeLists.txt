scoring_module(
  ranking
  SOURCES candidate_set.c inspect.c proto_json.c ranking.c ranking_json.c ranking_proto.c unpack.c wire.c
  DEPENDS base proto)
