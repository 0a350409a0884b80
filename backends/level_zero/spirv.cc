#include "backends/level_zero/spirv.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <set>

#include "proto/base/sizes.h"

namespace acceld::backend::ze {
namespace {

// The numbers of the SPIR-V specification, section 3.
constexpr uint32_t kMagic = 0x07230203;
constexpr size_t kHeaderWords = 5;
constexpr uint32_t kAddressingPhysical64 = 2;
constexpr uint32_t kExecutionModelKernel = 6;
constexpr uint32_t kDecorationPacked = 10;
constexpr uint32_t kLocalStorage = 4;
// A struct that is passed by value is declared as a pointer to this.
constexpr uint32_t kFunctionStorage = 7;
enum Op : uint32_t {
  kMemoryModel = 14,
  kEntryPoint = 15,
  kTypeInt = 21,
  kTypeFloat = 22,
  kTypeVector = 23,
  kTypeArray = 28,
  kTypeStruct = 30,
  kTypePointer = 32,
  kTypeFunction = 33,
  kTypeForwardPointer = 39,
  kConstant = 43,
  kFunction = 54,
  kFunctionEnd = 56,
  kFunctionCall = 57,
  kDecorate = 71,
  kGroupDecorate = 74,
};

using Id = uint32_t;
using Words = std::span<const uint32_t>;

// How many operands Reader::Take looks at.
size_t OperandsNeeded(uint32_t op) {
  switch (op) {
    case kFunction:
      return 4;
    case kEntryPoint:
    case kTypeVector:
    case kTypeArray:
    case kTypePointer:
    case kConstant:
    case kFunctionCall:
      return 3;
    case kTypeInt:
    case kTypeFloat:
    case kTypeFunction:
    case kDecorate:
      return 2;
    case kMemoryModel:
    case kTypeStruct:
    case kTypeForwardPointer:
    case kGroupDecorate:
      return 1;
    default:
      return 0;
  }
}

template <typename... Parts>
Status Refuse(const Parts&... parts) {
  return Fail(Code::kInvalidArgument, "the module ", parts...);
}

// How OpenCL C lays a type out.
struct Layout {
  uint64_t size;
  uint64_t alignment;
};

struct Pointer {
  uint32_t storage;
  Id pointee;
};

template <typename Value>
const Value* Lookup(const std::map<Id, Value>& values, Id id) {
  const auto found = values.find(id);
  return found == values.end() ? nullptr : &found->second;
}

// Types are declared before their uses, so one pass knows every layout.
class Reader {
 public:
  void Take(uint32_t op, Words in) {
    switch (op) {
      case kMemoryModel:
        addressing_ = in[0];
        break;
      case kEntryPoint:
        if (in[0] == kExecutionModelKernel) kernels_[Text(in.subspan(2))] = in[1];
        needed_.insert(in[1]);
        break;
      case kDecorate:
        if (in[1] == kDecorationPacked) packed_.insert(in[0]);
        break;
      case kGroupDecorate:
        if (packed_.contains(in[0])) packed_.insert(in.begin(), in.end());
        break;
      case kTypeInt:
      case kTypeFloat:
        Define(in[0], {in[1] / 8, in[1] / 8});
        break;
      case kTypeVector:
        if (const Layout* part = Lookup(layouts_, in[1])) {
          const uint64_t size = part->size * std::bit_ceil(uint64_t{in[2]});
          Define(in[0], {size, size});
        }
        break;
      case kTypeArray:
        if (layouts_.contains(in[1]) && constants_.contains(in[2])) {
          const Layout part = layouts_[in[1]];
          Define(in[0], {part.size * constants_[in[2]], part.alignment});
        }
        break;
      case kTypeStruct:
        DefineStruct(in[0], in.subspan(1));
        break;
      case kTypePointer:
        pointers_[in[0]] = {in[1], in[2]};
        [[fallthrough]];
      case kTypeForwardPointer:
        Define(in[0], {sizeof(uint64_t), sizeof(uint64_t)});
        break;
      case kTypeFunction:
        parameters_[in[0]] = in.subspan(2);
        break;
      case kConstant:
        if (in.size() == 3 || in[3] == 0) constants_[in[1]] = in[2];
        break;
      case kFunction:
        functions_[in[1]] = in[3];
        break;
      case kFunctionCall:
        needed_.insert(in[2]);
        break;
      default:
        break;
    }
  }

  Result<Prototypes> Finish() const {
    for (const Id function : needed_) {
      if (!functions_.contains(function)) return Refuse("is truncated: a function is missing");
    }
    if (addressing_ != kAddressingPhysical64) {
      return Refuse("is not SPIR-V for OpenCL with 64-bit pointers; compile it for spir64");
    }
    Prototypes prototypes;
    for (const auto& [name, function] : kernels_) {
      const Words* types = Lookup(parameters_, functions_.at(function));
      if (types == nullptr) return Refuse("is damaged: kernel ", Quote(name), " has no type");
      prototypes.emplace(name, PrototypeOf(*types));
    }
    return prototypes;
  }

 private:
  static std::string Text(Words words) {
    const auto* letters = reinterpret_cast<const char*>(words.data());
    return {letters, strnlen(letters, words.size_bytes())};
  }

  // A type that is left without a layout cannot be passed. The bound keeps products in 64 bits.
  void Define(Id type, Layout layout) {
    if (layout.size > 0 && layout.size < UINT32_MAX) layouts_[type] = layout;
  }

  void DefineStruct(Id type, Words members) {
    Layout whole{0, 1};
    for (const Id member : members) {
      const Layout* part = Lookup(layouts_, member);
      if (part == nullptr) return;
      const uint64_t alignment = packed_.contains(type) ? 1 : part->alignment;
      whole = {RoundUp(whole.size, alignment) + part->size, std::max(whole.alignment, alignment)};
    }
    Define(type, {RoundUp(whole.size, whole.alignment), whole.alignment});
  }

  Result<Prototype> PrototypeOf(Words types) const {
    Prototype prototype;
    for (uint32_t i = 0; i < types.size(); ++i) {
      const Pointer* pointer = Lookup(pointers_, types[i]);
      if (pointer != nullptr && pointer->storage == kLocalStorage) {
        if (prototype.local) {
          return Fail(Code::kInvalidArgument, "it has more than one pointer to local memory");
        }
        prototype.local = i;
      } else if (pointer != nullptr && pointer->storage != kFunctionStorage) {
        prototype.parameters.push_back({sizeof(uint64_t), Parameter::Kind::kPointer});
      } else if (const Layout* value = Lookup(layouts_, pointer ? pointer->pointee : types[i])) {
        prototype.parameters.push_back(
            {static_cast<uint32_t>(value->size), Parameter::Kind::kValue});
      } else {
        return Fail(Code::kInvalidArgument, "its parameter ", i,
                    " is neither a pointer nor plain data, but an image or the like");
      }
    }
    return prototype;
  }

  uint32_t addressing_ = 0;
  std::map<std::string, Id> kernels_;
  std::set<Id> needed_;  // Functions that are called, or are entry points.
  std::set<Id> packed_;
  std::map<Id, uint32_t> constants_;
  std::map<Id, Layout> layouts_;
  std::map<Id, Pointer> pointers_;
  std::map<Id, Words> parameters_;  // By the type of a function.
  std::map<Id, Id> functions_;      // Their types.
};

}  // namespace

Result<Prototypes> ReadSpirv(std::span<const std::byte> image) {
  std::vector<uint32_t> words(image.size() / sizeof(uint32_t));
  std::copy_n(image.data(), words.size() * sizeof(uint32_t),
              reinterpret_cast<std::byte*>(words.data()));
  if (words.empty() || words[0] != kMagic) return Refuse("is not SPIR-V, which Intel GPUs need");
  if (image.size() % sizeof(uint32_t) != 0) return Refuse("is truncated: it ends within a word");

  Reader reader;
  uint32_t op = 0;
  for (size_t at = kHeaderWords; at < words.size(); at += words[at] >> 16) {
    const size_t length = words[at] >> 16;
    op = words[at] & 0xffff;
    if (length <= OperandsNeeded(op)) {
      return Refuse("is damaged: the instruction at byte ", at * sizeof(uint32_t), " is too short");
    }
    if (length > words.size() - at) return Refuse("is truncated: it ends within an instruction");
    reader.Take(op, Words(words).subspan(at + 1, length - 1));
  }
  if (op != kFunctionEnd) return Refuse("is truncated: it does not end with a whole function");
  return reader.Finish();
}

}  // namespace acceld::backend::ze
