# Builds the kernels without Python, and runs their tests: make -C tests/native -j2 TARGET...
#
#   memory    under AddressSanitizer and UndefinedBehaviorSanitizer
#   threads   under ThreadSanitizer
#   clang     built by Clang
#   arm       cross-built for AArch64, and run by qemu
#   windows   cross-built for Windows on x86-64, and run by Wine (pip install ziglang)
#   others    cross-built for Windows on Arm and for both kinds of Mac, and not run
#   fuzz      the text scanner under libFuzzer, for SECONDS

SOURCE := ../../csrc
BUILD ?= ../../build/native
SECONDS ?= 600

KERNELS := $(filter-out $(SOURCE)/bindings/%,$(wildcard $(SOURCE)/*/*.cpp))
UNITS := $(notdir $(KERNELS:.cpp=.o)) $(patsubst %.cpp,%.o,$(wildcard test_*.cpp)) main.o
HEADERS := $(wildcard *.h $(SOURCE)/*/*.h $(SOURCE)/simd/*.inc)
FLAGS := -std=c++17 -pthread -ffp-contract=fast -fno-math-errno -Wall -Werror -I$(SOURCE)
vpath %.cpp $(sort $(dir $(KERNELS)))

COMPILER_memory := g++ -O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS
COMPILER_threads := g++ -O1 -g1 -fsanitize=thread
COMPILER_clang := clang++ -O3
COMPILER_arm := aarch64-linux-gnu-g++ -O3
ZIG := python3 -m ziglang c++ -O3 -Wno-nullability-completeness -target
COMPILER_windows := $(ZIG) x86_64-windows-gnu
COMPILER_windows-arm := $(ZIG) aarch64-windows-gnu
COMPILER_macos := $(ZIG) x86_64-macos.11.0
COMPILER_macos-arm := $(ZIG) aarch64-macos.11.0
OTHERS := windows-arm macos macos-arm

$(foreach name,$(OTHERS),$(eval RUNNER_$(name) := file))
RUNNER_windows := wine
RUNNER_threads := setarch --addr-no-randomize
RUNNER_arm := qemu-aarch64 -L /usr/aarch64-linux-gnu

define configuration
$(BUILD)/$(1)/%.o: %.cpp $(HEADERS)
	@mkdir -p $$(@D)
	@$(COMPILER_$(1)) $(FLAGS) -c $$< -o $$@

$(1): $(addprefix $(BUILD)/$(1)/,$(UNITS))
	@$(COMPILER_$(1)) $(FLAGS) $$^ -o $(BUILD)/$(1)/tests.exe
	$(RUNNER_$(1)) $(BUILD)/$(1)/tests.exe
endef

.PHONY: all memory threads clang arm windows others $(OTHERS) fuzz
all: memory threads clang arm
others: $(OTHERS)
$(foreach name,memory threads clang arm windows $(OTHERS),$(eval $(call configuration,$(name))))

fuzz:
	@mkdir -p $(BUILD)
	clang++ -O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all $(FLAGS) \
	  fuzz_scanner.cpp $(SOURCE)/text/scanner.cpp -o $(BUILD)/fuzz
	$(BUILD)/fuzz -max_total_time=$(SECONDS) -artifact_prefix=$(BUILD)/
