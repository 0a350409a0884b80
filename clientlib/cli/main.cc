// accelctl: the command line of acceld.
#include <absl/strings/numbers.h>
#include <fcntl.h>
#include <google/protobuf/stubs/common.h>
#include <unistd.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <acceld/acceld.hpp>
#include <clocale>
#include <csignal>
#include <iostream>

#include "clientlib/cli/commands.h"
#include "proto/base/sizes.h"
#include "proto/posix/directory.h"

namespace acceld::cli {
namespace {

constexpr int kFailure = 1;
constexpr int kBadUsage = 3;

int Complain(std::string_view message, int exit_status) {
  std::cerr << "accelctl: " << Printable(message) << '\n';
  return exit_status;
}

void AddDuration(CLI::App& app, const char* option, Duration& value, const char* description) {
  const auto parse = [option, &value](const std::string& text) {
    const Result<Duration> parsed = ParseDuration(text);
    if (!parsed.ok()) throw CLI::ValidationError(option, parsed.status().message());
    if (*parsed == Duration::zero()) throw CLI::ValidationError(option, "must be more than 0");
    value = *parsed;
  };
  app.add_option_function<std::string>(option, parse, description)->type_name("DURATION");
}

v1::HealthRequest::Expectation ParseExpectation(const std::string& text) {
  const size_t equals = text.find('=');
  uint32_t count = 0;
  if (equals == 0 || equals == std::string::npos ||
      !absl::SimpleAtoi(text.substr(equals + 1), &count)) {
    throw CLI::ValidationError("--expect", Quote(text) + " is not VENDOR=N: write it like cuda=8");
  }
  v1::HealthRequest::Expectation expectation;
  expectation.set_vendor(text.substr(0, equals));
  expectation.set_count(count);
  return expectation;
}

// For text that goes into a protobuf string.
std::string RefuseAllButUtf8(const std::string& text) {
  if (google::protobuf::internal::IsStructurallyValidUTF8(text)) return "";
  return Quote(text) + " is not UTF-8";
}

// Holds the arguments, and what to do with them.
class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "accelctl " ACCELD_VERSION);
    app_.require_subcommand(0, 1);
    AddCommonOptions(app_);
    Add("devices", "List the devices, and why a vendor has none", [this] {
      return topology_ ? Topology(options_) : Devices(options_);
    }).add_flag("--topology", topology_, "Show where each is, and which reach each other directly");
    Add("ps", "List the clients and what they hold", [this] { return Ps(options_); });
    Add("ls", "List the published names", [this] { return Ls(options_); });
    AddPut();
    AddGet();
    AddRm();
    AddHealth();
    AddTrace();
  }

  int Run(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::Success& help) {
      return app_.exit(help);
    } catch (const CLI::ParseError& error) {
      return Complain(Cat(error.what(), " (--help shows the usage)"), kBadUsage);
    }
    if (!command_) {
      std::cerr << app_.help();
      return kBadUsage;
    }
    try {
      const Status status = command_();
      if (!status.ok()) return Complain(status.message(), std::max(exit_status_, kFailure));
    } catch (const std::exception& error) {
      return Complain(error.what(), kFailure);
    }
    if (std::cout.flush()) return exit_status_;
    return Complain("cannot write standard output", std::max(exit_status_, kFailure));
  }

 private:
  void AddCommonOptions(CLI::App& app) {
    app.add_option("--dir", options_.dir,
                   "The daemon's folder (default: ACCELD_DIR, your own daemon's, or /run/acceld)")
        ->type_name("DIR");
    AddDuration(app, "--timeout", options_.timeout,
                "How long the daemon may take to answer (default: 30s)");
    app.add_flag("--json", options_.json, "Print the result as JSON");
  }

  CLI::App& Add(const char* name, const char* description, std::function<Status()> command) {
    CLI::App& app = *app_.add_subcommand(name, description);
    AddCommonOptions(app);
    app.callback([this, command = std::move(command)] { command_ = command; });
    return app;
  }

  void AddName(CLI::App& app) {
    app.add_option("NAME", name_, "The published name")->required()->check(RefuseAllButUtf8);
  }

  void AddPut() {
    CLI::App& app = Add("put", "Load a file into a device's memory and publish it", [this] {
      return Put(options_, {file_, name_, device_, replace_});
    });
    app.add_option("FILE", file_, "A file or a pipe; - is standard input")->required();
    AddName(app);
    app.add_option("--device", device_,
                   "An id or UUID (default: the first accelerator, or host:0)");
    app.add_flag("--replace", replace_, "Take over the name if it exists");
  }

  void AddGet() {
    CLI::App& app = Add("get", "Write a published buffer to a file",
                        [this] { return Get(options_, name_, file_); });
    AddName(app);
    app.add_option("FILE", file_, "A file, a pipe or a device; - is standard output")->required();
  }

  void AddRm() {
    CLI::App& app = Add("rm", "Remove a name; those who have it open keep what they hold", [this] {
      v1::RemoveNameRequest request;
      request.set_name(name_);
      request.set_tenant(tenant_);
      return Rm(options_, request);
    });
    AddName(app);
    app.add_option("--tenant", tenant_, "Whose name it is, if not yours (needs admin.sock)")
        ->check(RefuseAllButUtf8);
  }

  void AddHealth() {
    CLI::App& app =
        Add("health", "Judge the node: exit 0 if ready, 1 on a warning, 2 if critical", [this] {
          const Result<Verdict> verdict = Health(options_, health_);
          exit_status_ = verdict.ok() ? static_cast<int>(*verdict) : kBadUsage;
          return verdict.status();
        });
    const auto expect = [this](const std::vector<std::string>& texts) {
      for (const std::string& text : texts) *health_.add_expect() = ParseExpectation(text);
    };
    app.add_option_function<std::vector<std::string>>(
           "--expect", expect, "Require N ready devices of a vendor (default: any one accelerator)")
        ->type_name("VENDOR=N")
        ->check(RefuseAllButUtf8);
  }

  void AddTrace() {
    CLI::App& app = Add("trace", "Record the devices' work in a file that Perfetto's viewer opens",
                        [this] { return Trace(options_, file_, duration_); });
    app.add_option("FILE", file_, "A file or a pipe; - is standard output")->required();
    AddDuration(app, "--duration", duration_, "How long to record (default: until Ctrl-C)");
  }

  CLI::App app_{"Looks after the devices, clients and published buffers of acceld.", "accelctl"};
  std::function<Status()> command_;
  int exit_status_ = 0;

  Options options_{.dir = posix::DefaultClientDir()};
  std::string name_;
  std::string file_;
  std::string device_;
  std::string tenant_;
  bool replace_ = false;
  bool topology_ = false;
  Duration duration_{-1};
  v1::HealthRequest health_;
};

}  // namespace
}  // namespace acceld::cli

int main(int argc, char** argv) {
  // A closed standard stream has to stay useless, and not become the socket to the daemon.
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(fd, F_GETFD) < 0) open("/", O_PATH);
  }
  // Names are UTF-8 whatever the user's locale, and tables need their widths.
  std::setlocale(LC_CTYPE, "C.UTF-8");
  // A file that passes the size limit is then an error like any other.
  std::signal(SIGXFSZ, SIG_IGN);
  return acceld::cli::CommandLine().Run(argc, argv);
}
