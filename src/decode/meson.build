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
