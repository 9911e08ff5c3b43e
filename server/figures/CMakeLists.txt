scoring_module(figures SOURCES measurements.c poll.c poller.c query_result.c source.c DEPENDS capacity io)
