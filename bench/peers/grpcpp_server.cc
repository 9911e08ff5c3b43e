// Evaluate on grpc++ at its cheapest: one thread on one completion queue, and no protobuf work.
// It checks the key, looks the request's bytes up, and sends an answer that is already encoded.
//
// Usage: grpcpp_server PORT KEY REQUEST_FILE ANSWER_FILE
#include <fstream>
#include <iostream>
#include <iterator>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include <grpcpp/grpcpp.h>
#include <grpcpp/impl/rpc_service_method.h>
#include <grpcpp/impl/service_type.h>
#include <grpcpp/support/async_unary_call.h>

namespace
{

// More than the benchmark has in flight, so that no call waits to be matched.
constexpr size_t WAITING_CALLS = 512;

// What protoc generates for a raw asynchronous method.
struct Service : grpc::Service {
    Service()
    {
        AddMethod(new grpc::internal::RpcServiceMethod(
            "/scoring.v1.ScoringService/Evaluate", grpc::internal::RpcMethod::NORMAL_RPC, nullptr));
        MarkMethodRaw(0);
    }
    using grpc::Service::RequestAsyncUnary;
};

struct Call {
    grpc::ServerContext context;
    grpc::ByteBuffer request;
    grpc::ServerAsyncResponseWriter<grpc::ByteBuffer> writer{&context};
    bool answered = false;
};

using Cache = std::unordered_map<std::string, grpc::ByteBuffer>;

std::string read_file(const char *path)
{
    std::ifstream file(path, std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
}

void answer(Call &call, const std::string &key, const Cache &cache, void *tag)
{
    call.answered = true;
    auto given = call.context.client_metadata().find("x-api-key");
    if (given == call.context.client_metadata().end() || given->second != key) {
        call.writer.FinishWithError({grpc::UNAUTHENTICATED, "wrong key"}, tag);
        return;
    }
    grpc::Slice bytes;
    auto found = cache.end();
    if (call.request.TrySingleSlice(&bytes).ok() || call.request.DumpToSingleSlice(&bytes).ok()) {
        found = cache.find({bytes.begin(), bytes.end()});
    }
    if (found == cache.end()) {
        call.writer.FinishWithError({grpc::UNAVAILABLE, "not cached"}, tag);
        return;
    }
    call.writer.Finish(found->second, grpc::Status::OK, tag);
}

} // namespace

int main(int argc, char **argv)
{
    if (argc != 5) {
        std::cerr << "usage: grpcpp_server PORT KEY REQUEST_FILE ANSWER_FILE\n";
        return 2;
    }
    Service service;
    grpc::ServerBuilder builder;
    builder.AddListeningPort(std::string("127.0.0.1:") + argv[1],
                             grpc::InsecureServerCredentials());
    builder.AddChannelArgument(GRPC_ARG_MINIMAL_STACK, 1);
    builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
    builder.RegisterService(&service);
    auto queue = builder.AddCompletionQueue();
    auto server = builder.BuildAndStart();
    if (!server) {
        return 1;
    }

    const std::string key = argv[2];
    const grpc::Slice encoded(read_file(argv[4]));
    const Cache cache{{read_file(argv[3]), grpc::ByteBuffer(&encoded, 1)}};
    std::vector<std::optional<Call>> slots(WAITING_CALLS);
    auto await = [&](std::optional<Call> &slot) {
        Call &call = slot.emplace();
        service.RequestAsyncUnary(0, &call.context, &call.request, &call.writer, queue.get(),
                                  queue.get(), &slot);
    };
    for (auto &slot : slots) {
        await(slot);
    }

    void *tag = nullptr;
    bool ok = false;
    while (queue->Next(&tag, &ok)) {
        auto &slot = *static_cast<std::optional<Call> *>(tag);
        if (ok && !slot->answered) {
            answer(*slot, key, cache, tag);
        } else {
            await(slot);
        }
    }
}
