scoring_module(model DEPENDS load PkgConfig::pcre2)
