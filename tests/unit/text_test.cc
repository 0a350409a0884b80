#include "proto/base/sizes.h"
#include "tests/support/expect.h"

namespace acceld::testing {
namespace {

using namespace std::chrono_literals;

TEST(Sizes, AreReadAsPeopleTypeThem) {
  for (const char* text : {"8G", "8 GiB", " 8gb ", "8Gi", "8192M", "8589934592", "8.0 G\r\n"}) {
    EXPECT_EQ(Must(ParseSize(text)), 8 * kGiB) << text;
  }
  EXPECT_EQ(Must(ParseSize("1.5gb")), 1536 * kMiB);
  EXPECT_EQ(Must(ParseSize("9007199254740993")), 9007199254740993U);
}

TEST(Sizes, ThatAreAmbiguousOrAbsurdAreRefused) {
  for (const char* text : {"", "G", "-1", "1,5G", "1,000", "8 gigs", "1e3", "0x10", "nan", "1 2"}) {
    EXPECT_THAT(Outcome(ParseSize(text).status()), FailedWith("INVALID_ARGUMENT", "not a size"))
        << text;
  }
  EXPECT_THAT(Outcome(ParseSize("99999P").status()), FailedWith("OUT_OF_RANGE", "too large"));
}

TEST(Sizes, AreShownInTheNearestUnit) {
  EXPECT_EQ(FormatSize(1023), "1023 B");
  EXPECT_EQ(FormatSize(1536), "1.5 KiB");
  EXPECT_EQ(FormatSize(kGiB - 1), "1.0 GiB");
  EXPECT_EQ(FormatSize(UINT64_MAX), "16.0 EiB");
}

TEST(Durations, AreReadAsPeopleTypeThem) {
  EXPECT_EQ(Must(ParseDuration("90")), 90s);
  EXPECT_EQ(Must(ParseDuration("1.5 min")), 90s);
  EXPECT_EQ(Must(ParseDuration("250ms")), 250ms);
  EXPECT_FALSE(ParseDuration("1m30s").ok());
}

TEST(Text, StaysTextWhateverItHolds) {
  EXPECT_EQ(Printable("naïve 模型 \\ \""), "naïve 模型 \\ \"");
  EXPECT_EQ(Printable(std::string("a\0\n\x1b[2J\x7f", 8)), "a\\x00\\x0a\\x1b[2J\\x7f");
  EXPECT_EQ(Printable("\xc2\x9b"), "\\xc2\\x9b");  // The one-character form of ESC [.
  EXPECT_EQ(Printable("\xed\xa0\x80 \xc0\xaf \xe2\x82"), "\\xed\\xa0\\x80 \\xc0\\xaf \\xe2\\x82");
  EXPECT_LT(Quote(std::string(kMiB, 'x')).size(), 400U);
}

}  // namespace
}  // namespace acceld::testing
