scoring_program(
  scorectl
  SOURCES commands.c main.c pods.c show.c sift.c victims.c watch.c
  DEPENDS proxy_link kube)
