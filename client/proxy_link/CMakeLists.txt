scoring_module(proxy_link SOURCES proxy_link.c DEPENDS scoring io base)
