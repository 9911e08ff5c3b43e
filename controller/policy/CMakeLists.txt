scoring_module(policy DEPENDS projection PkgConfig::pcre2)
