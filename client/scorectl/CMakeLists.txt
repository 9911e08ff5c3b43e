scoring_program(scorectl DEPENDS proxy_link kube)
