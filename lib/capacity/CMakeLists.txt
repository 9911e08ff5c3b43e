scoring_module(capacity SOURCES capacity.c capacity_file.c DEPENDS ranking)
