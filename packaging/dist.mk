DIST := build/dist
DIST_NAME := hangsnoop-$(VERSION)-x86_64
TARBALL := build/$(DIST_NAME).tar.gz
DEB := build/hangsnoop_$(VERSION)_amd64.deb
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

build/launcher: packaging/launcher.c
	$(call say,CC)
	$(Q)mkdir -p $(@D) && $(CC) -D_GNU_SOURCE -O2 $(WARNINGS) -static -s -o $@ $<

# The folder alone, which is all that the guests need: make build/dist/hangsnoop
$(DIST)/hangsnoop: build/launcher $(BUILD)/hangsnoop $(INSTALLER) packaging/bundle packaging/licences
	$(call say,DIST)
	$(Q)packaging/bundle build/launcher $(BUILD)/hangsnoop $(DIST)
	$(Q)strip --strip-debug $(DIST)/lib/program
	$(Q)packaging/licences $(DIST)
	$(Q)cp -r LICENSE LICENSES $(wildcard README.md) $(INSTALLER) $(BUILD)/share $(DIST)/

$(TARBALL): $(DIST)/hangsnoop
	$(call say,TAR)
	$(Q)tar -czf $@ -C build --sort=name --owner=0 --group=0 --transform 's/^dist/$(DIST_NAME)/' dist

$(DEB): $(BUILD)/hangsnoop $(INSTALLER) $(wildcard packaging/deb/*)
	$(call say,DEB)
	$(Q)packaging/deb/build $(BUILD) $(VERSION) $@
