"""A small client of the Kubernetes API. Objects are plain dicts, and kinds are named as in them."""

import http.client
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

from . import web

_POOLBOY = "poolboy.gpte.redhat.com/v1"
_RBAC = "rbac.authorization.k8s.io/v1"
_API_VERSIONS = {
    "AnarchySubject": "anarchy.gpte.redhat.com/v1",
    "ClusterRole": _RBAC,
    "ClusterRoleBinding": _RBAC,
    "CustomResourceDefinition": "apiextensions.k8s.io/v1",
    "Deployment": "apps/v1",
    "Lease": "coordination.k8s.io/v1",
    "PodDisruptionBudget": "policy/v1",
    "PriorityClass": "scheduling.k8s.io/v1",
    "ResourceHandle": _POOLBOY,
    "ResourcePool": _POOLBOY,
    "Role": _RBAC,
    "RoleBinding": _RBAC,
    "SubjectAccessReview": "authorization.k8s.io/v1",
}


class ApiError(Exception):
    def __init__(self, response):
        super().__init__(f"{response.status}: {response.text}")
        self.status = response.status


def path_of(kind, namespace=None, name=None, api_version=None):
    version = api_version or _API_VERSIONS.get(kind, "v1")
    plural = kind.lower() + "s"
    plural = plural.replace("sss", "sses").replace("policys", "policies")
    parts = ["apis" if "/" in version else "api", version]
    parts += ["namespaces", namespace] if namespace else []
    return "/" + "/".join([*parts, plural, name] if name else [*parts, plural])


class Api:
    """Safe to share between threads. `namespace` is None for a cluster-wide kind, or for all."""

    def __init__(self, address, context, token):
        self.address = address
        self._context = context
        self._token = token
        self._local = threading.local()
        self._namespaces = set()

    def acting_as(self, token):
        """A client of the same server with another token."""
        return Api(self.address, self._context, token)

    def request(self, method, path, body=None, content_type="application/json"):
        """Returns the Response, whatever its status."""
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": content_type}
        if kept := getattr(self._local, "connection", None):
            try:
                return web.exchange(kept, method, path, body, headers)
            except (OSError, http.client.HTTPException):
                kept.close()  # the server has restarted
        self._local.connection = web.connect(self.address, self._context)
        return web.exchange(self._local.connection, method, path, body, headers)

    def call(self, method, path, body=None, content_type="application/json"):
        """Returns the answer's JSON, or raises ApiError."""
        response = self.request(method, path, body, content_type)
        if response.status >= 300:
            raise ApiError(response)
        return response.json()

    def get(self, kind, namespace, name):
        """None if there is no such object."""
        try:
            return self.call("GET", path_of(kind, namespace, name))
        except ApiError as error:
            if error.status != 404:
                raise
            return None

    def list(self, kind, namespace=None, **query):
        return self.call("GET", f"{path_of(kind, namespace)}?{urlencode(query)}")["items"]

    def create(self, item):
        """Creates the namespace if need be, then the object, then its status if it has one."""
        kind, namespace = item["kind"], item["metadata"].get("namespace")
        if namespace:
            self.ensure_namespace(namespace)
        item = {"apiVersion": _API_VERSIONS.get(kind, "v1")} | item
        collection = path_of(kind, namespace, api_version=item["apiVersion"])
        created = self.call("POST", collection, item)
        if not item.get("status"):
            return created
        path = f"{collection}/{created['metadata']['name']}/status"
        return self.call("PATCH", path, {"status": item["status"]}, "application/merge-patch+json")

    def create_all(self, items, parallel=1):
        """In order, unless `parallel` is above 1."""
        if parallel == 1:
            return [self.create(item) for item in items]
        with ThreadPoolExecutor(parallel) as threads:
            return list(threads.map(self.create, items))

    def patch(self, kind, namespace, name, patch, subresource=None):
        """A JSON merge patch."""
        path = path_of(kind, namespace, name) + (f"/{subresource}" if subresource else "")
        return self.call("PATCH", path, patch, "application/merge-patch+json")

    def patch_status(self, kind, namespace, name, status):
        return self.patch(kind, namespace, name, {"status": status}, "status")

    def delete(self, kind, namespace, name, **options):
        """Keywords are DeleteOptions, such as gracePeriodSeconds=0."""
        return self.call("DELETE", path_of(kind, namespace, name), options)

    def ensure_namespace(self, name):
        if name not in self._namespaces:
            response = self.request("POST", path_of("Namespace"), {"metadata": {"name": name}})
            if response.status not in (201, 409):
                raise ApiError(response)
            self._namespaces.add(name)
