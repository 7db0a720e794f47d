# V=1 shows commands, DEBUG=1 builds with -O1, SANITIZE=1 builds with ASan and UBSan in build/sanitize.
# ARCH=arm64 cross-builds in build/arm64, once scripts/setup-arm64 has filled SYSROOT.
VERSION := 0.1.0
NATIVE_ARCH := $(subst aarch64,arm64,$(shell uname -m))
ARCH := $(NATIVE_ARCH)
MACHINE := $(subst arm64,aarch64,$(ARCH))
ifeq ($(wildcard bpf/$(ARCH)/registers.h),)
$(error hangsnoop builds for x86_64 and arm64, not for $(ARCH))
endif

ifeq ($(ARCH),$(NATIVE_ARCH))
OUTPUT := build
SYSROOT :=
STRIP ?= strip
else
OUTPUT := build/$(ARCH)
SYSROOT := /opt/hangsnoop-sysroot-$(ARCH)
ifeq ($(wildcard $(SYSROOT)),)
$(error there is no $(SYSROOT): run scripts/setup-$(ARCH))
endif
TRIPLET := $(MACHINE)-linux-gnu
# -B puts the sysroot's libraries before the compiler's own copies of them.
CC := $(TRIPLET)-gcc --sysroot=$(SYSROOT) -B$(SYSROOT)/usr/lib/$(TRIPLET)
AR := $(TRIPLET)-ar
STRIP := $(TRIPLET)-strip
PKG_CONFIG := PKG_CONFIG_SYSROOT_DIR=$(SYSROOT) \
	PKG_CONFIG_LIBDIR=$(SYSROOT)/usr/lib/$(TRIPLET)/pkgconfig:$(SYSROOT)/usr/share/pkgconfig pkg-config
endif

BUILD ?= $(OUTPUT)$(if $(SANITIZE),/sanitize)
PKG_CONFIG ?= pkg-config
CLANG ?= clang
BPFTOOL ?= $(shell PATH="$$PATH:/usr/sbin" command -v bpftool)
Q := $(if $(V),,@)
say = $(if $(V)$(findstring s,$(firstword -$(MAKEFLAGS))),,@printf '  %-6s %s\n' $(1) $@)

LIBRARIES := libbpf libelf libdw liblzma capstone libsystemd jansson libmicrohttpd libmnl libseccomp
WARNINGS := -Wall -Wextra -Werror -Wshadow -Wformat=2 -Wno-format-nonliteral -Wmissing-prototypes -Wvla
CFLAGS ?= $(if $(DEBUG)$(SANITIZE),-O1,-O2 -D_FORTIFY_SOURCE=2) -g
SANITIZERS := $(if $(SANITIZE),-fsanitize=address -fsanitize=undefined -fno-sanitize-recover=all)
INCLUDES := -D_GNU_SOURCE -DHANGSNOOP_VERSION='"$(VERSION)"' -Iuser -Iinclude -isystem $(BUILD)/bpf \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(LIBRARIES)))
# A plain char is unsigned on arm64, but text must compare, sort and hash alike on every processor.
CFLAGS_arm64 := -fsigned-char -mbranch-protection=standard
ALL_CFLAGS = -std=gnu11 -pthread -fstack-protector-strong $(CFLAGS_$(ARCH)) $(WARNINGS) $(INCLUDES) $(SANITIZERS) \
	$(CPPFLAGS) $(CFLAGS)
ALL_LDFLAGS = -pthread -Wl,-z,relro,-z,now,--as-needed $(SANITIZERS) $(LDFLAGS)
LDLIBS := $(shell $(PKG_CONFIG) --libs $(LIBRARIES)) -liberty -lm
BPF_CFLAGS := -target bpf -D__TARGET_ARCH_$(ARCH:_64=) -O2 -g -Wall -Wextra -Werror -Wno-unused-parameter \
	-Iinclude -Ibpf/$(ARCH) -Ivmlinux -Ivmlinux/$(ARCH) -ffile-prefix-map=$(CURDIR)=.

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
$(BUILD)/bpf/%.bpf.o: bpf/%.bpf.c $(wildcard bpf/*.h bpf/*/*.h include/*.h vmlinux/*.h vmlinux/*/*.h)
	$(call say,BPF)
	$(Q)mkdir -p $(@D) && $(CLANG) $(BPF_CFLAGS) -c -o $@.full $<
	$(Q)$(BPFTOOL) gen object $@ $@.full

$(BUILD)/bpf/%.skel.h: $(BUILD)/bpf/%.bpf.o
	$(call say,SKEL)
	$(Q)$(BPFTOOL) gen skeleton $< name $*_bpf >$@
	$(Q)sed -i "s/((unused))/((__unused__))/" $@ # our own `unused` is a macro

$(BUILD)/bpf/kernel_structs.h: vmlinux/vmlinux.h vmlinux/$(ARCH)/pt_regs.h
	$(call say,LIST)
	$(Q)mkdir -p $(@D) && sed -n '/___/d; s/^struct \([a-z0-9_]*\) {.*/"\1",/p' $^ | LC_ALL=C sort >$@

clean:
	rm -rf build

include $(wildcard packaging/*.mk tests/*.mk tests/*/*.mk)
-include $(OBJECTS:.o=.d)
