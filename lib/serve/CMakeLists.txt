scoring_module(serve SOURCES mailbox.c DEPENDS http io PkgConfig::ssl)
