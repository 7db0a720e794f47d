DIST := $(OUTPUT)/dist
DIST_NAME := hangsnoop-$(VERSION)-$(MACHINE)
TARBALL := $(OUTPUT)/$(DIST_NAME).tar.gz
DEB_ARCH := $(ARCH:x86_64=amd64)
DEB := $(OUTPUT)/hangsnoop_$(VERSION)_$(DEB_ARCH).deb
LAUNCHER := $(OUTPUT)/launcher
SHARED := $(addprefix packaging/hangsnoop.,service default accept catalog bash zsh) \
	packaging/hangsnoop-release-var.service \
	packaging/prometheus-alerts.yml packaging/grafana-dashboard.json docs/runbook.md
# It installs the program and the share/ that lie beside it, both here and in the tarball.
INSTALLER := $(BUILD)/install

.PHONY: dist deb install uninstall

all: $(INSTALLER)
dist: $(TARBALL)
deb: $(DEB)

# DESTDIR, PREFIX, SYSCONFDIR and ZSHDIR reach it through the environment.
install: all
	$(Q)$(INSTALLER)

uninstall: $(INSTALLER)
	$(Q)$(INSTALLER) --remove

$(INSTALLER): packaging/install packaging/hangsnoop.8.scd $(SHARED)
	$(call say,SHARE)
	$(Q)install -D -m 644 -t $(BUILD)/share $(SHARED)
	$(Q)scdoc <packaging/hangsnoop.8.scd >$(BUILD)/share/hangsnoop.8
	$(Q)install $< $@

$(LAUNCHER): packaging/launcher.c
	$(call say,CC)
	$(Q)mkdir -p $(@D) && $(CC) -D_GNU_SOURCE -O2 $(WARNINGS) -static -s -o $@ $<

# The folder alone, which is all that the guests need: make build/dist/hangsnoop
$(DIST)/hangsnoop: $(LAUNCHER) $(BUILD)/hangsnoop $(INSTALLER) packaging/bundle packaging/licences
	$(call say,DIST)
	$(Q)CC='$(CC)' packaging/bundle $(LAUNCHER) $(BUILD)/hangsnoop $(DIST)
	$(Q)$(STRIP) --strip-debug $(DIST)/lib/program
	$(Q)packaging/licences $(DIST) $(MACHINE) $(SYSROOT)
	$(Q)cp -r LICENSE LICENSES $(wildcard README.md) $(INSTALLER) $(BUILD)/share $(DIST)/

$(TARBALL): $(DIST)/hangsnoop
	$(call say,TAR)
	$(Q)tar -czf $@ -C $(OUTPUT) --sort=name --owner=0 --group=0 --transform 's/^dist/$(DIST_NAME)/' dist

$(DEB): $(BUILD)/hangsnoop $(INSTALLER) $(wildcard packaging/deb/*)
	$(call say,DEB)
	$(Q)STRIP=$(STRIP) packaging/deb/build $(BUILD) $(VERSION) $@ $(DEB_ARCH) $(SYSROOT)
