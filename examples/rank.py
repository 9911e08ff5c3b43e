"""Ranks the clusters named on the command line, through the proxy at SCORING_PROXY_URL.

It needs grpcio, and the modules that protoc makes from scoring.proto: see docs/api.md.
"""

import os
import sys
from urllib.parse import urlsplit

import grpc
from scoring.v1 import scoring_pb2, scoring_pb2_grpc


def connect(url: str) -> grpc.Channel:
    parts = urlsplit(url)
    if parts.scheme == "https":
        return grpc.secure_channel(parts.netloc, grpc.ssl_channel_credentials())
    return grpc.insecure_channel(parts.netloc)


def main(names: list[str]) -> None:
    request = scoring_pb2.EvaluateRequest(candidates=[{"name": name} for name in names])
    metadata = [("x-api-key", os.environ.get("SCORING_API_KEY", ""))]
    with connect(os.environ["SCORING_PROXY_URL"]) as channel:
        service = scoring_pb2_grpc.ScoringServiceStub(channel)
        try:
            ranking = service.Evaluate(request, metadata=metadata, timeout=5)
        except grpc.RpcError as error:
            sys.exit(f"{error.code().name}: {error.details()}")
    for row in ranking.ranked:
        print(f"{row.name} {row.score:.2f}")


if __name__ == "__main__":
    main(sys.argv[1:])
