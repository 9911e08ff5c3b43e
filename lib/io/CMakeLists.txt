scoring_module(io DEPENDS base PkgConfig::curl PkgConfig::uv)
