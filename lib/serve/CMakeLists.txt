scoring_module(serve DEPENDS http io PkgConfig::ssl)
