"""A Kubernetes user with a limited role, and the API server's own record of what it did."""

import itertools
import json
from dataclasses import dataclass

from .kube_api import path_of
from .wait import wait_for

POOLBOY_GROUP = "poolboy.gpte.redhat.com"
ANARCHY_GROUP = "anarchy.gpte.redhat.com"
_ACCOUNTS = "default"
_WRITE_VERBS = {"create", "update", "patch", "delete", "deletecollection"}


def rule(group, resources, verbs):
    """An RBAC rule: rule("policy", "poddisruptionbudgets", "list watch")."""
    return {"apiGroups": [group], "resources": resources.split(), "verbs": verbs.split()}


@dataclass
class Request:
    """`status` and `body` are None until the server has logged its answer."""

    verb: str
    resource: str  # such as "resourcehandles/status"
    namespace: str | None
    name: str | None
    uri: str
    received: str
    status: int | None
    body: object


class User:
    """Has `name`, `token` and `kubeconfig`. Made by Cluster.user()."""

    def __init__(self, cluster, account, rules, namespace_rules):
        self.name = f"system:serviceaccount:{_ACCOUNTS}:{account}"
        self._cluster = cluster
        self._account = account
        self._events = {}
        self._read_to = cluster.audit_log.stat().st_size if cluster.audit_log.exists() else 0
        metadata = {"name": account, "namespace": _ACCOUNTS}
        cluster.create({"kind": "ServiceAccount", "metadata": metadata})
        self._grant("ClusterRole", None, rules)
        for namespace, local_rules in namespace_rules.items():
            self._grant("Role", namespace, local_rules)
        self.token = self.new_token()
        self.kubeconfig = cluster.write_kubeconfig(self.token)

    def new_token(self, **spec):
        """Keywords go in the TokenRequest; with boundObjectRef, a token can be revoked."""
        path = path_of("ServiceAccount", _ACCOUNTS, self._account) + "/token"
        return self._cluster.call("POST", path, {"spec": spec})["status"]["token"]

    def requests(self):
        """Every request so far, in order of arrival. One is logged before it is answered."""
        with self._cluster.audit_log.open("rb") as log:
            log.seek(self._read_to)
            for line in itertools.takewhile(lambda line: line.endswith(b"\n"), log):
                self._read_to += len(line)
                if f'"username":"{self.name}"'.encode() in line:
                    event = json.loads(line)
                    self._events[event["auditID"]] = _request(event)
        return list(self._events.values())

    def writes(self, resource="resourcehandles"):
        """The attempts to change a resource or its subresources; None for any resource."""
        return [
            request
            for request in self.requests()
            if request.verb in _WRITE_VERBS and resource in (None, request.resource.split("/")[0])
        ]

    def _grant(self, kind, namespace, rules):
        metadata = {"name": self._account, "namespace": namespace}
        self._cluster.create({"kind": kind, "metadata": metadata, "rules": rules})
        self._cluster.create(
            {
                "kind": f"{kind}Binding",
                "metadata": metadata,
                "roleRef": {"kind": kind, "name": self._account},
                "subjects": [{"kind": "User", "name": self.name}],
            }
        )
        if rules:
            wait_for(lambda: self._may(namespace, rules[0]), "the role to take effect")

    def _may(self, namespace, allowed):
        resource, _, subresource = allowed["resources"][0].partition("/")
        attributes = {
            "namespace": namespace,
            "group": allowed["apiGroups"][0],
            "resource": resource,
            "subresource": subresource,
            "verb": allowed["verbs"][0],
            "name": allowed.get("resourceNames", [None])[0],
        }
        review = {"spec": {"user": self.name, "resourceAttributes": attributes}}
        return self._cluster.call("POST", path_of("SubjectAccessReview"), review)["status"][
            "allowed"
        ]


def _request(event):
    target = event.get("objectRef", {})
    return Request(
        verb=event["verb"],
        resource="/".join(filter(None, (target.get("resource"), target.get("subresource")))),
        namespace=target.get("namespace"),
        name=target.get("name"),
        uri=event["requestURI"],
        received=event["requestReceivedTimestamp"],
        status=event.get("responseStatus", {}).get("code"),
        body=event.get("requestObject"),
    )
