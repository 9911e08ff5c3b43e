scoring_module(
  kube
  SOURCES access.c
          access_load.c
          client.c
          credentials.c
          informer.c
          kubeconfig.c
          kubeconfig_entry.c
          list.c
          nesting.c
          options.c
          plugin.c
          pod_state.c
          request.c
          stream.c
  DEPENDS io)
