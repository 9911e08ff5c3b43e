/* The API groups and resource names of the Kubernetes objects that the engine uses. */
#ifndef ENGINE_RESOURCES_H
#define ENGINE_RESOURCES_H

#include "kube/client.h"

#define POOLBOY_API "poolboy.gpte.redhat.com/v1"
#define ANARCHY_API "anarchy.gpte.redhat.com/v1"

#define POOL_RESOURCE ((struct kube_resource){POOLBOY_API, "resourcepools"})
#define HANDLE_RESOURCE ((struct kube_resource){POOLBOY_API, "resourcehandles"})
#define PROVIDER_RESOURCE ((struct kube_resource){POOLBOY_API, "resourceproviders"})
#define SUBJECT_RESOURCE ((struct kube_resource){ANARCHY_API, "anarchysubjects"})
#define EVENT_RESOURCE ((struct kube_resource){"v1", "events"})

#endif
