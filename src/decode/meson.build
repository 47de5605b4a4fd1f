decode_uses = [base_dep, cc.find_library('Zydis', has_headers: 'Zydis/Zydis.h')]
decode_sources = files(
    'course.c',
    'flow.c',
    'isa.c',
    'loops.c',
    'motion.c',
    'x86.c',
    'x86_assign.c',
    'x86_shape.c',
)
decode_dep = declare_dependency(
    link_with: static_library('decode', decode_sources, dependencies: decode_uses),
    dependencies: decode_uses)

# This part needs no Zydis, so collecting can use it, also in the static recorder.
stall_uses = [base_dep, unwind_dep]
stall_sources = files(
    'stall/address.c',
    'stall/opcodes.c',
    'stall/replay.c',
    'stall/roadmap.c',
    'stall/stall.c',
    'stall/step.c',
)
stall_library = static_library('stall', stall_sources, dependencies: stall_uses)
stall_dep = declare_dependency(link_with: stall_library, dependencies: stall_uses)
