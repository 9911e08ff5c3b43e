"""Builders of pools, handles and subjects. The real CRDs want handles to be named guid-*."""

NAMESPACE = "poolboy"
SUBJECT_NAMESPACE = "anarchy"
# Planted wherever real objects hold credentials. It must never show in our output.
SECRET = "planted-secret-91b3"
_POOLBOY = "poolboy.gpte.redhat.com/v1"
_ANARCHY = "anarchy.gpte.redhat.com/v1"

# What one pass over sample() leaves, when the scheduler gives SAMPLE_SCORES.
SAMPLE_AFTER = {
    "guid-cached": 34.44,
    "guid-summary": 65.58,
    "guid-subject": 73.69,
    "guid-bound": None,
    "guid-unhealthy": None,
    "guid-tenant": 12,
    "guid-cloud": None,
    "guid-pending": None,
}


def _present(**fields):
    return {name: value for name, value in fields.items() if value is not None}


def _reference(kind, name, namespace, api_version=_POOLBOY):
    return {"apiVersion": api_version, "kind": kind, "name": name, "namespace": namespace}


def _object(kind, name, namespace, api_version=_POOLBOY, **parts):
    metadata = {"name": name, "namespace": namespace}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **parts}


def _resources(namespace):
    return [{"provider": _reference("ResourceProvider", "lab", namespace)}]


def _sandbox(cluster):
    return {
        "sandbox_openshift_cluster": cluster,
        "sandbox_openshift_name": "sandbox-a1",
        "sandbox_openshift_namespace": "sandbox-a1-lab",
    }


def claim(name="claim"):
    """A value for spec.resourceClaim."""
    return _reference("ResourceClaim", name, "student")


def pool(name, handles=(), *, score=None, namespace=NAMESPACE):
    """`handles` are the handle objects that its status lists."""
    entries = [
        _present(
            name=item["metadata"]["name"],
            healthy=item["status"].get("healthy"),
            ready=item["status"].get("ready"),
        )
        for item in handles
    ]
    spec = _present(
        minAvailable=len(entries), preferenceScore=score, resources=_resources(namespace)
    )
    return _object("ResourcePool", name, namespace, spec=spec, status={"resourceHandles": entries})


def handle(
    name,
    pool,
    *,
    placements=(),
    provisioned=None,
    subjects=(),
    score=None,
    bound=False,
    healthy=True,
    ready=True,
    namespace=NAMESPACE,
):
    """A handle of the pool named `pool`.

    Its cluster comes from `placements` (cluster names), `provisioned` (one cluster name, in
    provision_data) or `subjects` (names of AnarchySubjects). None leaves a field out.
    """
    spec = _present(
        resourcePool=pool and _reference("ResourcePool", pool, namespace),
        resources=_resources(namespace),
        preferenceScore=score,
        resourceClaim=claim() if bound else None,
    )
    references = [
        {"reference": _reference("AnarchySubject", subject, SUBJECT_NAMESPACE, _ANARCHY)}
        for subject in subjects
    ]
    status = _present(
        healthy=healthy,
        ready=ready,
        placements=[{"clusterName": cluster} for cluster in placements] or None,
        summary=provisioned and {"provision_data": _sandbox(provisioned) | {"password": SECRET}},
        resources=references or None,
    )
    return _object("ResourceHandle", name, namespace, spec=spec, status=status)


def subject(name, cluster=None, **job_vars):
    """An AnarchySubject. With no cluster it is a cloud workload."""
    job_vars = (_sandbox(cluster) if cluster else {}) | {"api_token": SECRET} | job_vars
    spec = {"governor": "lab", "vars": {"job_vars": job_vars}}
    return _object("AnarchySubject", name, SUBJECT_NAMESPACE, _ANARCHY, spec=spec)


def sample():
    """A fleet with one handle for each way of finding a cluster, and for each reason to skip."""
    workshop = [
        handle("guid-cached", "workshop", placements=["ocpv10"]),
        handle("guid-summary", "workshop", provisioned="ocpv05"),
        handle("guid-subject", "workshop", subjects=["on-ocpv06"]),
        handle("guid-bound", "workshop", placements=["ocpv07"], bound=True),
        handle("guid-unhealthy", "workshop", placements=["ocpv08"], healthy=False, ready=False),
    ]
    tenants = [handle("guid-tenant", "tenants", subjects=["on-tenant"], score=12)]
    cloud = [
        handle("guid-cloud", "cloud", subjects=["in-cloud"]),
        handle("guid-pending", "cloud", subjects=["still-to-come"], ready=False),
    ]
    return [
        subject("on-ocpv06", "ocpv06"),
        subject("on-tenant", "cluster-x7k2p"),
        subject("in-cloud"),
        *workshop,
        *tenants,
        *cloud,
        pool("workshop", workshop),
        pool("tenants", tenants),
        pool("cloud", cloud),
    ]


def dump(items):
    """The items as `kubectl get -o json` would list them, created a second apart."""
    stamped = []
    for index, item in enumerate(items):
        clock = f"{index // 3600 % 24:02}:{index // 60 % 60:02}:{index % 60:02}"
        metadata = {
            "creationTimestamp": f"2026-01-01T{clock}Z",
            "resourceVersion": str(index + 1),
            "uid": f"00000000-0000-4000-8000-{index:012}",
        }
        stamped.append(item | {"metadata": metadata | item["metadata"]})
    return {"apiVersion": "v1", "kind": "List", "items": stamped}


def scores(api, namespace=None):
    """Each handle's spec.preferenceScore, or None, by name."""
    return {
        item["metadata"]["name"]: item["spec"].get("preferenceScore")
        for item in api.list("ResourceHandle", namespace)
    }


def bind(api, name, namespace=NAMESPACE):
    """Binds a handle to a claim, as Poolboy does, and returns it."""
    return api.patch("ResourceHandle", namespace, name, {"spec": {"resourceClaim": claim()}})


def pool_on(name, clusters, **options):
    """A pool with a handle on each cluster in turn, named guid-NAME-0 and so on."""
    handles = [
        handle(f"guid-{name}-{index}", name, placements=[cluster], **options)
        for index, cluster in enumerate(clusters)
    ]
    return [*handles, pool(name, handles)]


def score(api, name, namespace=NAMESPACE):
    return api.get("ResourceHandle", namespace, name)["spec"].get("preferenceScore")


def set_score(api, name, value, namespace=NAMESPACE):
    """Sets a score as someone other than the controller."""
    api.patch("ResourceHandle", namespace, name, {"spec": {"preferenceScore": value}})
