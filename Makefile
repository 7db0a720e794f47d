# V=1 shows commands, DEBUG=1 turns optimisation off, SANITIZE=1 builds with ASan and UBSan in build/sanitize.
VERSION := 0.1.0
BUILD ?= $(if $(SANITIZE),build/sanitize,build)
CLANG ?= clang
BPFTOOL ?= $(shell PATH="$$PATH:/usr/sbin" command -v bpftool)
Q := $(if $(V),,@)
say = $(if $(V)$(findstring s,$(firstword -$(MAKEFLAGS))),,@printf '  %-6s %s\n' $(1) $@)

LIBRARIES := libbpf libelf libdw liblzma capstone libsystemd jansson libmicrohttpd libmnl libseccomp
WARNINGS := -Wall -Wextra -Werror -Wshadow -Wformat=2 -Wno-format-nonliteral -Wmissing-prototypes -Wvla
CFLAGS ?= $(if $(DEBUG)$(SANITIZE),-O1,-O2 -D_FORTIFY_SOURCE=2) -g
SANITIZERS := $(if $(SANITIZE),-fsanitize=address -fsanitize=undefined -fno-sanitize-recover=all)
INCLUDES := -D_GNU_SOURCE -DHANGSNOOP_VERSION='"$(VERSION)"' -Iuser -Iinclude -isystem $(BUILD)/bpf \
	$(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(LIBRARIES)))
ALL_CFLAGS = -std=gnu11 -pthread -fstack-protector-strong $(WARNINGS) $(INCLUDES) $(SANITIZERS) $(CPPFLAGS) $(CFLAGS)
ALL_LDFLAGS = -pthread -Wl,-z,relro,-z,now,--as-needed $(SANITIZERS) $(LDFLAGS)
LDLIBS := $(shell pkg-config --libs $(LIBRARIES)) -liberty -lm
BPF_CFLAGS := -target bpf -D__TARGET_ARCH_x86 -O2 -g -Wall -Wextra -Werror -Wno-unused-parameter \
	-Iinclude -Ivmlinux/x86_64 -ffile-prefix-map=$(CURDIR)=.

SOURCES := $(sort $(wildcard user/*/*.c user/*/*/*.c))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
MAIN := $(BUILD)/user/cli/main.o
ARCHIVE := $(BUILD)/libhangsnoop.a
SKELETONS := $(patsubst %.bpf.c,$(BUILD)/%.skel.h,$(wildcard bpf/*.bpf.c)) $(BUILD)/bpf/kernel_structs.h

.PHONY: all clean
.DELETE_ON_ERROR:
.SECONDARY:

all: $(BUILD)/hangsnoop

$(BUILD)/hangsnoop: $(MAIN) $(ARCHIVE)
	$(call say,LINK)
	$(Q)$(CC) $(ALL_LDFLAGS) -o $@ $^ $(LDLIBS)

$(ARCHIVE): $(filter-out $(MAIN),$(OBJECTS))
	$(call say,AR)
	$(Q)rm -f $@ && $(AR) qcs $@ $^

$(BUILD)/%.o: %.c | $(SKELETONS)
	$(call say,CC)
	$(Q)mkdir -p $(@D) && $(CC) $(ALL_CFLAGS) -MD -MP -c -o $@ $<

# Linking with bpftool drops the DWARF and keeps the BTF.
$(BUILD)/bpf/%.bpf.o: bpf/%.bpf.c $(wildcard bpf/*.h include/*.h vmlinux/*/*.h)
	$(call say,BPF)
	$(Q)mkdir -p $(@D) && $(CLANG) $(BPF_CFLAGS) -c -o $@.full $<
	$(Q)$(BPFTOOL) gen object $@ $@.full

$(BUILD)/bpf/%.skel.h: $(BUILD)/bpf/%.bpf.o
	$(call say,SKEL)
	$(Q)$(BPFTOOL) gen skeleton $< name $*_bpf >$@
	$(Q)sed -i "s/((unused))/((__unused__))/" $@ # our own `unused` is a macro

$(BUILD)/bpf/kernel_structs.h: vmlinux/x86_64/vmlinux.h
	$(call say,LIST)
	$(Q)mkdir -p $(@D) && sed -n '/___/d; s/^struct \([a-z0-9_]*\) {.*/"\1",/p' $< | LC_ALL=C sort >$@

clean:
	rm -rf build

include $(wildcard packaging/*.mk tests/*.mk tests/*/*.mk)
-include $(OBJECTS:.o=.d)
