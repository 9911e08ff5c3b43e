# Language, warnings, hardening and sanitizers, for every target.
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_FLAGS_RELEASE "-O2")
set(CMAKE_C_FLAGS_RELWITHDEBINFO "-O2 -g")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)

include(CheckPIESupported)
check_pie_supported()

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-fstack-protector-strong -fstack-clash-protection -ffunction-sections
                    -fdata-sections)
add_link_options(LINKER:-z,relro,-z,now,-z,noexecstack LINKER:--gc-sections,--as-needed)

if(SCORING_SANITIZE)
  add_compile_options(-fsanitize=${SCORING_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${SCORING_SANITIZE})
elseif(NOT CMAKE_BUILD_TYPE STREQUAL "Debug")
  # Fortified calls need the optimiser, and bypass the sanitizers' interceptors.
  add_compile_options(-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 -fno-plt)
  # Link-time optimisation is slow, so only a target with the property SCORING_LTO gets it. The
  # others link the machine code that a fat object also holds.
  if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
    add_compile_options(-flto -ffat-lto-objects)
    add_link_options($<IF:$<BOOL:$<TARGET_PROPERTY:SCORING_LTO>>,-flto=auto,-fno-lto>)
  endif()
endif()

# For our own code; generated and third-party sources are built without them.
add_library(strict_warnings INTERFACE)
target_compile_options(
  strict_warnings
  INTERFACE -Wall
            -Wextra
            -Wconversion
            -Wshadow
            -Wformat=2
            -Wundef
            -Wvla
            -Wwrite-strings
            -Wpointer-arith
            -Wstrict-prototypes
            -Wmissing-prototypes
            -Wimplicit-fallthrough
            $<$<BOOL:${SCORING_WERROR}>:-Werror>)
