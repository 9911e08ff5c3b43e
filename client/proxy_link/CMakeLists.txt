scoring_module(proxy_link DEPENDS scoring io base)
