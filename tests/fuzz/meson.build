requests = custom_target(input: 'requests.txt', output: 'embedded_requests.c',
                         command: [embed, 'embedded_requests', '@INPUT@'], capture: true)
fuzzers = {
    'assembly': {'sources': ['assembly.c']},
    'cfi': {'sources': ['cfi.c']},
    'chunks': {'sources': ['chunks.c']},
    'csv': {'sources': ['import.c'], 'c_args': '-DIMPORTER=sheet_importer'},
    'formula': {'sources': ['formula.c']},
    'jit': {'sources': ['jit.c']},
    'parameters': {'sources': ['parameters.c']},
    'perf': {'sources': ['import.c'], 'c_args': '-DIMPORTER=perf_importer'},
    'result': {'sources': ['result.c', 'mutator.c', requests]},
    'rings': {'sources': ['rings.c', 'messages.c']},
    'stat': {'sources': ['import.c'], 'c_args': '-DIMPORTER=stat_importer'},
}

fuzz_parts = static_library('fuzz', 'asking.c', 'fuzz.c', 'records.c', dependencies: cli_dep)
foreach name, parts : fuzzers
    # Every build compiles them, so that they keep up with the source.
    own = static_library('fuzz-' + name, dependencies: cli_dep, kwargs: parts)
    if get_option('fuzzers')
        wraps = name == 'rings' ? ['-Wl,--wrap=library_place_for_preload'] : []
        executable(name, link_whole: own, link_with: fuzz_parts, dependencies: cli_dep,
                   link_args: ['-fsanitize=fuzzer', wraps])
    endif
endforeach
