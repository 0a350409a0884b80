// What clients share: buffers and timelines, and the holds that keep them alive.
#pragma once

#include <array>
#include <memory>
#include <string>

#include "acceld/v1/messages.pb.h"
#include "daemon/broker/tenant.h"
#include "daemon/common/link.h"

namespace acceld::broker {

struct Rights {
  bool write = false;  // Or signal.
  bool map = false;
};

class Object : public std::enable_shared_from_this<Object> {
 public:
  virtual ~Object() = default;

  virtual v1::Kind kind() const = 0;

  // What is left of `rights` now that the object is in its present state.
  virtual Rights InEffect(Rights rights) const { return rights; }

  // Counts a holder, until the result is destroyed.
  virtual Undo Held(Rights /*rights*/) { return {}; }

  // The descriptors by which a tenant's worker uses it.
  virtual Result<Attachments> Descriptors(Tenant& tenant, Rights rights) = 0;

  // Fills in what is particular to the kind.
  virtual void Describe(v1::Object& /*description*/) const {}

  // Holds `latch` until the object's resources are back. Called just before it is destroyed.
  virtual void HoldUntilFreed(const Latch& /*latch*/) {}

  // Its tokens' secret for each combination of rights.
  struct Secret {
    std::string text;
    Undo registration;
  };
  Secret& secret(Rights rights) { return secrets_[(rights.write ? 2 : 0) + (rights.map ? 1 : 0)]; }
  // What all of its tokens have in common.
  std::string& tag() { return tag_; }

 protected:
  // No token made so far opens it any more.
  void ForgetSecrets() { secrets_ = {}; }

 private:
  std::array<Secret, 4> secrets_;
  std::string tag_;
};

// A client's, name's or fresh token's hold on an object.
class Hold {
 public:
  Hold(std::shared_ptr<Object> object, Rights rights)
      : object_(std::move(object)), rights_(rights), counted_(object_->Held(rights)) {}
  Hold(Hold&&) = default;
  Hold& operator=(Hold&&) = delete;

  Hold Copy() const { return {object_, rights_}; }

  Object& object() const { return *object_; }
  Rights rights() const { return object_->InEffect(rights_); }

  void GiveUpWriting() {
    rights_.write = false;
    counted_ = {};
  }

  // The object, if it is a T.
  template <typename T>
  std::shared_ptr<T> As() const {
    return object_->kind() == T::kKind ? std::static_pointer_cast<T>(object_) : nullptr;
  }

  // Lets go. If this was the last hold, `latch` is held until the object's resources are back.
  static void Drop(Hold hold, const Latch& latch) {
    if (hold.object_.use_count() == 1) hold.object_->HoldUntilFreed(latch);
  }

 private:
  std::shared_ptr<Object> object_;
  Rights rights_;
  Undo counted_;
};

}  // namespace acceld::broker
