UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/tests/%,$(wildcard tests/unit/*_test.c))
TEST_TOOLS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/tools/*.c))
# Other C files beside the unit tests are helpers that any of them may call.
UNIT_HELPERS := $(patsubst %.c,$(BUILD)/%.o,$(filter-out %_test.c,$(wildcard tests/unit/*.c)))
FUZZERS := $(patsubst tests/fuzz/%.c,build/fuzz/%,$(wildcard tests/fuzz/*.c))
C_FILES = $(shell find bpf include user packaging scripts tests -name '*.[ch]')
SHELL_FILES = $(shell grep -rlE '^.!/bin/(ba)?sh' --exclude-dir=seeds --exclude='*.py' -I .ci scripts packaging tests)
TIDY_CHECKS := $(SOURCES:%=tidy/%)

.PHONY: bundle check tests fuzzers lint lint-style $(TIDY_CHECKS)

tests: $(UNIT_TESTS) $(TEST_TOOLS) $(LAUNCHER)

# make bundle PROGRAM=... FOLDER=...: a driver with its libraries, to be copied into a guest.
bundle: $(LAUNCHER)
	$(Q)CC='$(CC)' packaging/bundle $< $(PROGRAM) $(FOLDER)

# The inner loop: unit tests and replays. It needs no root, no guest and no network.
check: $(BUILD)/hangsnoop $(UNIT_TESTS) $(BUILD)/tests/tools/feed_reporter
	$(Q)HANGSNOOP_BUILD=$(BUILD) /usr/bin/python3 -B -m pytest -q -p no:cacheprovider tests/unit tests/replay

$(BUILD)/tests/libhelpers.a: $(UNIT_HELPERS)
	$(Q)mkdir -p $(@D) && rm -f $@ && $(AR) qcs $@ $^

$(UNIT_TESTS): $(BUILD)/tests/%: $(BUILD)/tests/unit/%.o $(BUILD)/tests/libhelpers.a $(ARCHIVE)
	$(call say,LINK)
	$(Q)$(CC) $(ALL_LDFLAGS) -o $@ $^ $(LDLIBS) -lcmocka

$(TEST_TOOLS): %: %.o $(ARCHIVE)
	$(call say,LINK)
	$(Q)$(CC) $(ALL_LDFLAGS) -o $@ $^ $(LDLIBS)

# libFuzzer needs clang and coverage in every object, so the fuzzers have a build folder of their own.
ifeq ($(BUILD),build/fuzz)
fuzzers: $(FUZZERS)

$(FUZZERS): build/fuzz/%: build/fuzz/tests/fuzz/%.o $(ARCHIVE)
	$(call say,LINK)
	$(Q)$(CC) $(ALL_LDFLAGS) -fsanitize=fuzzer -o $@ $^ $(LDLIBS)
else
fuzzers:
	$(Q)$(MAKE) --no-print-directory fuzzers BUILD=build/fuzz CC=$(CLANG) SANITIZE=1 \
		CFLAGS='-O1 -gline-tables-only -fsanitize=fuzzer-no-link'
endif

lint: lint-style $(TIDY_CHECKS)

lint-style:
	$(Q)clang-format --dry-run -Werror $(C_FILES)
	$(Q)shellcheck $(SHELL_FILES)
	$(Q)/usr/bin/python3 -m flake8

# One file: make tidy/user/base/text.c
$(TIDY_CHECKS): tidy/%: % | $(SKELETONS)
	$(call say,TIDY)
	$(Q)clang-tidy --quiet $< -- -std=gnu11 -fno-caret-diagnostics $(INCLUDES)

-include $(wildcard $(BUILD)/tests/*/*.d)
