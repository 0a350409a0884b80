// The real grpcurl, which knows the services only through reflection.
#include <fstream>

#include "tests/grpc/grpcurl.h"

namespace acceld::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

// The value of the first string in some JSON.
std::string FirstString(const std::string& json) {
  const size_t start = json.find(": \"") + 3;
  return json.substr(start, json.find('"', start) - start);
}

TEST_F(Grpcurl, ListsAndDescribesTheServices) {
  EXPECT_THAT(Run("list"),
              AllOf(HasSubstr("acceld.v1.Acceld\n"), HasSubstr("grpc.health.v1.Health\n")));
  EXPECT_THAT(Run("describe"), HasSubstr("rpc Write ( stream .acceld.v1.WriteRequest )"));
}

TEST_F(Grpcurl, ListsDevicesAndChecksHealth) {
  EXPECT_THAT(Run("acceld.v1.Acceld/ListDevices"), HasSubstr(R"("id": "host:0")"));
  EXPECT_THAT(Run("grpc.health.v1.Health/Check", {"-d", R"({"service": "acceld.v1.Acceld"})"}),
              HasSubstr(R"("status": "SERVING")"));
}

TEST_F(Grpcurl, PublishesABufferThatLibacceldReads) {
  const TempDir folder;
  const std::string path = folder.path() / "connect.json";
  Process stream([&](const Line&) {
    if (std::freopen(path.c_str(), "w", stdout) == nullptr) return;
    Become(Command("acceld.v1.Acceld/Connect", {}), {});
  });
  std::string reply;
  ASSERT_TRUE(Eventually([&] {
    std::getline(std::ifstream(path), reply, '\0');
    return reply.ends_with("}\n");
  }));
  const auto call = [&](const std::string& method, const std::string& request) {
    return Run("acceld.v1.Acceld/" + method,
               {"-H", "acceld-client: " + FirstString(reply), "-d", request});
  };

  EXPECT_THAT(call("Allocate", R"({"device": "host:0", "size": 5})"), HasSubstr(R"("handle": 1)"));
  call("Write", R"({"view": {"handle": 1}, "data": "aGVs"} {"data": "bG8="})");
  call("Publish", R"({"handle": 1, "name": "greeting"})");
  EXPECT_EQ(FirstString(call("Read", R"({"handle": 1})")), "aGVsbG8=");
  EXPECT_THAT(call("Read", R"({"handle": 2})"), HasSubstr("Code: NotFound"));
  call("Disconnect", "{}");
  EXPECT_EQ(stream.Wait(), 0);

  const Client client = daemon_.Connect();
  std::string text(5, '\0');
  client.open_name("greeting").read_into(text);
  EXPECT_EQ(text, "hello");
}

}  // namespace
}  // namespace acceld::testing
