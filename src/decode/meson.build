# This part needs no library, so collecting can use it, also in the static recorder.
stall_uses = [base_dep, unwind_dep]
stall_sources = files(
    'aarch64/access.c',
    'aarch64/arithmetic.c',
    'aarch64/instruction.c',
    'aarch64/step.c',
    'aarch64/sve.c',
    'aarch64/table.c',
    'stall/address.c',
    'stall/replay.c',
    'stall/roadmap.c',
    'stall/stall.c',
    'stall/strings.c',
    'x86/opcodes.c',
    'x86/step.c',
)
stall_library = static_library('stall', stall_sources, dependencies: stall_uses)
stall_dep = declare_dependency(link_with: stall_library, dependencies: stall_uses)

decode_uses = [stall_dep, cc.find_library('Zydis', has_headers: 'Zydis/Zydis.h'),
               cc.find_library('dl'), dependency('threads')]
decode_sources = files(
    'aarch64/assign.c',
    'aarch64/isa.c',
    'aarch64/text.c',
    'aarch64/work.c',
    'course.c',
    'flow.c',
    'isa.c',
    'loops.c',
    'motion.c',
    'x86/assign.c',
    'x86/isa.c',
    'x86/shape.c',
)
decode_dep = declare_dependency(
    link_with: static_library('decode', decode_sources, dependencies: decode_uses),
    dependencies: decode_uses)
