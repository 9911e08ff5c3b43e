"""gRPC through grpcio, with message classes made from proto/ when this module is imported.

`pb` has the messages and enum values of scoring.v1, such as pb.EvaluateRequest and
pb.CACHE_STATE_HIT. `health_pb` and `reflection_pb` have those of gRPC's own services.
"""

import subprocess
from types import SimpleNamespace

import grpc
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from .paths import ROOT, tool
from .wait import DEADLINE

_OURS = [str(path.relative_to(ROOT / "proto")) for path in ROOT.glob("proto/scoring/v1/*.proto")]
_HEALTH = "grpc/health/v1/health.proto"
_REFLECTION = "grpc/reflection/v1/reflection.proto"


def _compile():
    command = [tool("protoc"), "-I", ROOT / "proto"]
    command += ["--include_imports", "--descriptor_set_out=/dev/stdout"]
    encoded = subprocess.check_output([*command, *_OURS, _HEALTH, _REFLECTION])
    pool = descriptor_pool.DescriptorPool()
    for file in descriptor_pb2.FileDescriptorSet.FromString(encoded).file:
        pool.Add(file)
    return pool


_pool = _compile()
_message = message_factory.MessageFactory(_pool).GetPrototype


def _names(*files):
    names = {}
    for file in map(_pool.FindFileByName, files):
        names |= {name: _message(kind) for name, kind in file.message_types_by_name.items()}
        for enum in file.enum_types_by_name.values():
            names |= {value.name: value.number for value in enum.values}
    return SimpleNamespace(**names)


pb = _names(*_OURS)
health_pb = _names(_HEALTH)
reflection_pb = _names(_REFLECTION)


def candidates(names):
    """For a request's `candidates`, in JSON or protobuf."""
    return [{"name": name} for name in names]


def scores(response):
    """The ranked rows of an EvaluateResponse, as {name: score}."""
    return {row.name: row.score for row in response.ranked}


def open_channel(address, ca=None, identity=None):
    """A channel with a connection of its own, which reconnects quickly."""
    options = [
        ("grpc.enable_http_proxy", 0),
        ("grpc.use_local_subchannel_pool", 1),
        ("grpc.max_receive_message_length", -1),
        ("grpc.initial_reconnect_backoff_ms", 100),
        ("grpc.max_reconnect_backoff_ms", 500),
    ]
    if ca is None:
        return grpc.insecure_channel(address, options)
    own = (identity.key.read_bytes(), identity.cert.read_bytes()) if identity else ()
    return grpc.secure_channel(
        address, grpc.ssl_channel_credentials(ca.read_bytes(), *own), options
    )


class Method:
    """Takes a request message, or its fields as keywords. A stream returns an iterator."""

    def __init__(self, channel, descriptor, key):
        described = descriptor_pb2.MethodDescriptorProto()
        descriptor.CopyToProto(described)
        sends = "stream" if described.client_streaming else "unary"
        gets = "stream" if described.server_streaming else "unary"
        self.request_type = _message(descriptor.input_type)
        self._metadata = [] if key is None else [("x-api-key", key)]
        self._call = getattr(channel, f"{sends}_{gets}")(
            f"/{descriptor.containing_service.full_name}/{descriptor.name}",
            self.request_type.SerializeToString,
            _message(descriptor.output_type).FromString,
        )

    def __call__(self, request=None, **options):
        return self._invoke(self._call, request, **options)

    def future(self, request=None, **options):
        return self._invoke(self._call.future, request, **options)

    def _invoke(self, call, request, timeout=DEADLINE, metadata=(), **fields):
        request = self.request_type(**fields) if request is None else request
        return call(request, timeout=timeout, metadata=[*self._metadata, *metadata])


def stub(channel, key=None):
    """Every RPC by its bare name: stub.Evaluate, stub.FilterVictims, stub.Check."""
    methods = {
        method.name: Method(channel, method, key)
        for file in (*_OURS, _HEALTH, _REFLECTION)
        for service in _pool.FindFileByName(file).services_by_name.values()
        for method in service.methods
    }
    return SimpleNamespace(channel=channel, **methods)


def failure(call, *args, **options):
    """Makes a call that must fail, and returns the error, which has code() and details()."""
    try:
        result = call(*args, **options)
    except grpc.RpcError as error:
        return error
    raise AssertionError(f"the call succeeded: {result}")
