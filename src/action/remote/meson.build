# The recorder that is sent to other machines: static, and embedded in the executable. The linker
# keeps only what its main reaches, and fails if that comes to need DWARF or Zydis. It is made
# of the ordinary objects, unless those are instrumented.
recorder_objects = []
recorder_sources = files('../../cli/recorder.c')
if get_option('b_sanitize') != 'none' or get_option('b_coverage') or get_option('b_lto')
    recorder_sources += [base_sources, trace_sources, unwind_sources, collect_sources,
                         embedded_agents, import_sources, query_sources, analysis_sources,
                         action_sources, stall_sources, pmu_sources]
else
    foreach library : [base_library, trace_library, unwind_library, pmu_library, runtime_library,
                       collect_library, import_library,
                       query_library, analysis_library, action_library, stall_library]
        recorder_objects += library.extract_all_objects(recursive: false)
    endforeach
endif

if get_option('fuzzers') # it would double the time of that build, which has no use for it
    recorder = configure_file(output: 'no-recorder', command: ['true'], capture: true)
else
    recorder = executable(
        'attune-recorder', recorder_sources, objects: recorder_objects,
        include_directories: source_root, link_args: ['-static', '-s', '-Wl,--gc-sections'],
        dependencies: [dependency('libxxhash', static: true), dependency('libzstd', static: true),
                       dependency('libdeflate', static: true), dependency('threads'),
                       cc.find_library('m'), cc.find_library('rt')],
        override_options: ['b_sanitize=none', 'b_coverage=false', 'b_lto=false', 'b_pie=false'])
endif

embedded_recorder = static_library('embedded-recorder', custom_target(
    input: recorder, output: 'embedded_recorder.c',
    command: [embed, 'embedded_recorder', '@INPUT@'], capture: true),
    include_directories: source_root)
