# Builds headway-bench and headway-exec. docs/install.md describes the targets and variables.

MPICC ?= mpicc
BUILD ?= build/default
CFLAGS ?= -O3 -g
PREFIX ?= /usr/local

# Make can escape a space in the name of a target, but none of these.
unusable := $$ % : ; = * ? [ \ ' " ` ( ) | \#
ifneq ($(strip $(foreach mark,$(unusable),$(findstring $(mark),$(value BUILD)))),)
$(error BUILD must not contain any of $(unusable))
endif
ifeq ($(strip $(BUILD)),)
$(error BUILD must name a directory)
endif
space := $(subst ,, )
out := $(subst $(space),\$(space),$(BUILD))
in_build = $(addprefix $(out)/,$(1))

sources := $(sort $(shell find benchmarks -name '*.c'))
bench_sources := $(filter-out benchmarks/preload/% benchmarks/trace/writer.c,$(sources))
library_sources := $(filter-out benchmarks/cli/main.c,$(bench_sources))
# The library that headway-exec preloads, with the files below it that it uses.
preload_sources := $(filter-out %/exec.c %/reader.c,$(filter $(addprefix benchmarks/,preload/% \
    trace/% base/% progress/helper.c progress/pace.c progress/ucx.c $(addprefix runtime/,clock.c \
    environment.c library.c poller.c)),$(sources)))
products := headway-bench headway-exec libheadway-preload.so
unit_sources := $(wildcard tests/unit/test_*.c)
program_sources := $(wildcard tests/programs/*.c)
fault_sources := $(wildcard tests/faults/*.c)
layer_sources := $(wildcard tests/layers/*.c)
test_sources := $(unit_sources) $(program_sources) $(fault_sources) $(layer_sources) \
    $(wildcard tests/fuzz/*.c)

language := -std=c11 -D_GNU_SOURCE -pthread -ffp-contract=fast -fopenmp-simd
warnings := -Wall -Wextra -Wshadow $(if $(WERROR),-Werror)
sanitizers := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)
flags := $(strip $(language) $(sanitizers) $(CPPFLAGS) $(CFLAGS))

ifdef CMOCKA_PREFIX
cmocka_cflags := -idirafter '$(CMOCKA_PREFIX)/include'
cmocka_libs := -L'$(CMOCKA_PREFIX)/lib' -Wl,-rpath,'$(CMOCKA_PREFIX)/lib'
endif

# scripts/configure writes compiler, found_cflags, found_libs and mpi_headers into config.mk.
includes = -Ibenchmarks -I'$(BUILD)/include' $(found_cflags) $(cmocka_cflags)
compile = $(compiler) $(flags) $(warnings) $(includes) -MMD -MP
link = $(compiler) $(flags) $(LDFLAGS)
libraries = $(found_libs) $(LDLIBS) -lm -lrt -ldl

ifndef V
quietly = @echo '  $(1) $@';
endif
make_directory = @mkdir -p "$$(dirname '$@')"

all: $(call in_build,$(products))
bench: $(out)/headway-bench

$(out)/headway-bench: $(call in_build,$(bench_sources:.c=.o) sources.txt)
	$(call quietly,LD) $(link) -o '$@' $(call in_build,$(bench_sources:.c=.o)) $(libraries) \
	    -Wl,--dynamic-list=benchmarks/progress/ucx.list

$(out)/headway-exec: $(out)/benchmarks/preload/exec.o | $(out)/libheadway-preload.so
	$(call quietly,LD) $(link) -Wl,--as-needed -o '$@' '$<' $(libraries)

# Its own MPI calls must not reach a profiler that is linked into the program.
$(out)/libheadway-preload.so: $(call in_build,$(preload_sources:.c=.o) sources.txt)
	$(call quietly,LD) $(link) -shared -Wl,--as-needed,-Bsymbolic-functions -o '$@' \
	    $(call in_build,$(preload_sources:.c=.o)) $(libraries)

$(call in_build,$(preload_sources:.c=.o)): private compile += -fPIC -fvisibility=hidden
# Hundreds of functions that only pass arguments on: more would take long, and gain nothing.
$(out)/benchmarks/preload/wrappers.o: private compile += -Og -g0
$(out)/benchmarks/preload/unrecorded.o: private compile += -Og -fno-optimize-sibling-calls -fno-lto -g0

$(out)/libheadway.a: $(call in_build,$(library_sources:.c=.o) sources.txt)
	$(call quietly,AR) $(RM) '$@' && $(AR) rcs '$@' $(call in_build,$(library_sources:.c=.o))

$(out)/%.o: %.c $(out)/config.mk Makefile
	$(make_directory)
	$(call quietly,CC) $(compile) -c -o '$@' $<

$(out)/tests/unit/%: $(out)/tests/unit/%.o $(out)/libheadway.a
	$(call quietly,LD) $(link) -o '$@' '$<' $(out)/libheadway.a $(libraries) $(cmocka_libs) -lcmocka

$(out)/tests/programs/%: $(out)/tests/programs/%.o $(out)/libheadway.a
	$(call quietly,LD) $(link) -o '$@' '$<' $(out)/libheadway.a $(libraries)

$(out)/tests/faults/%: $(out)/tests/faults/%.o
	$(call quietly,LD) $(link) -o '$@' '$<' $(libraries)

$(out)/tests/layers/%.so: tests/layers/%.c $(out)/config.mk
	$(make_directory)
	$(call quietly,CC) $(compile) $(LDFLAGS) -fPIC -shared -o '$@' $< -Wl,--as-needed $(libraries)

# The object file stands for the headers that the source includes.
$(out)/%.tidy: %.c $(out)/%.o .clang-tidy
	$(call quietly,TIDY) clang-tidy --quiet $< -- $(language) $(includes) $(mpi_headers) \
	    -fno-caret-diagnostics && touch '$@'

tidy: $(call in_build,$(sources:.c=.tidy) $(test_sources:.c=.tidy))
unit-tests: $(call in_build,$(unit_sources:.c=))
test-programs: $(call in_build,$(program_sources:.c=) $(fault_sources:.c=) $(layer_sources:.c=.so))

# Runs every time, and touches a file only if its contents change.
$(foreach name,MPICC BUILD CPPFLAGS LDFLAGS LDLIBS,$(eval $$(out)/config.mk: export $(name) := $$($(name))))
$(out)/config.mk: export BUILD_FLAGS := $(flags)
$(out)/config.mk: export WARNINGS := $(warnings)
$(out)/config.mk: export SOURCES := $(sources)
$(out)/config.mk: FORCE
	@sh scripts/configure

info:
	@cat '$(BUILD)/found.txt'

install: all
	install -D -m 755 '$(BUILD)/headway-bench' "$(DESTDIR)$(PREFIX)/bin/headway-bench"
	install -D -m 755 '$(BUILD)/headway-exec' "$(DESTDIR)$(PREFIX)/bin/headway-exec"
	install -D -m 644 '$(BUILD)/libheadway-preload.so' \
	    "$(DESTDIR)$(PREFIX)/lib/headway/libheadway-preload.so"

demo test lint:
	@scripts/setup $@ scripts/$@

test-slow:
	@scripts/setup test pytest -m slow

test-rdma:
	@scripts/setup rdma pytest tests/rdma

reference:
	@scripts/setup demo scripts/$@

# BUILD may be any directory, so remove only what a build puts there.
clean:
ifeq ($(origin BUILD),file)
	$(RM) -r build
else
	$(RM) $(call in_build,$(products) libheadway.a config.mk found.txt sources.txt \
	    include/build_info.h include/mpi_functions.def)
	$(RM) $(call in_build,$(foreach end,.o .d .tidy,$(sources:.c=$(end)) $(test_sources:.c=$(end))))
	$(RM) $(call in_build,$(unit_sources:.c=) $(program_sources:.c=) $(fault_sources:.c=) $(layer_sources:.c=.so))
endif

ifneq ($(filter-out demo test test-slow test-rdma lint reference clean,$(or $(MAKECMDGOALS),all)),)
# Make would complain of a missing file beside each of configure's messages.
$(shell mkdir -p '$(BUILD)' && touch -a '$(BUILD)/config.mk')
include $(out)/config.mk
-include $(call in_build,$(sources:.c=.d) $(test_sources:.c=.d))
endif

MAKEFLAGS += --no-builtin-rules
.PHONY: all bench tidy unit-tests test-programs info install demo test test-slow test-rdma lint reference \
    clean FORCE
.PRECIOUS: $(out)/%.o
.DELETE_ON_ERROR:
