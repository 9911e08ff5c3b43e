scoring_module(engine DEPENDS io kube policy proxy_link)
