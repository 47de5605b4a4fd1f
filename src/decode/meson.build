decode_uses = [base_dep, cc.find_library('Zydis', has_headers: 'Zydis/Zydis.h')]
decode_sources = files(
    'flow.c',
    'isa.c',
    'loops.c',
    'x86.c', 'x86_shape.c',
)
decode_dep = declare_dependency(
    link_with: static_library('decode', decode_sources, dependencies: decode_uses),
    dependencies: decode_uses)
