# The libraries that are loaded into targets. They depend on libc alone, and are embedded in the
# executable. Whatever the build's options, they are optimized and free of sanitizers.
agent_include = include_directories('.', '../src')
agent_options = ['b_sanitize=none', 'b_coverage=false', 'b_lto=false', 'optimization=2']
agent_c_args = ['-fno-stack-protector', '-U_FORTIFY_SOURCE']
# Binding at load keeps the loader out of signal handlers.
agent_link_args = ['-Wl,-z,now', '-Wl,-z,nodelete', '-Wl,--strip-debug', '-Wl,--exclude-libs,ALL']
# See old_glibc.c. Only GNU's linker knows a reference to a symbol without a version.
agent_link_args += '-fuse-ld=bfd'
foreach name : ['dladdr', 'dladdr1', 'dlclose', 'dlerror', 'dlopen', 'dlsym', 'dlvsym',
                'pthread_attr_getstack', 'pthread_getattr_np', 'pthread_getcpuclockid',
                'pthread_getspecific', 'pthread_key_create', 'pthread_once', 'pthread_setspecific',
                'pthread_testcancel', 'pthread_create', 'pthread_detach', 'pthread_setname_np',
                'pthread_sigmask']
    agent_link_args += '-Wl,--wrap=' + name
endforeach

agent_strings = static_library('agent-strings', 'string.c', c_args: [agent_c_args, '-ffreestanding'],
                               gnu_symbol_visibility: 'hidden', override_options: agent_options)
agent_common = static_library('agent-common', 'channel.c', 'filters.c', 'old_glibc.c',
                              include_directories: agent_include, c_args: agent_c_args,
                              gnu_symbol_visibility: 'hidden', override_options: agent_options)

# What every preloaded library has, and what a library of hooks has besides.
preload_parts = static_library(
    'agent-preload', 'preload/exec.c', 'preload/library.c', 'preload/sandbox.c', 'stack/code.c',
    'stack/copy.c', 'stack/walk.c', 'python/memory.c', 'python/weave.c', unwind_sources,
    python_sources, include_directories: agent_include, c_args: agent_c_args,
    gnu_symbol_visibility: 'hidden', override_options: agent_options)
hook_parts = static_library(
    'agent-hook', 'hook/stack.c', 'hook/thread.c', include_directories: agent_include,
    c_args: agent_c_args, gnu_symbol_visibility: 'hidden', override_options: agent_options)
# As objects, since a library's symbols are not exported.
preload_objects = preload_parts.extract_all_objects(recursive: false)
preloaded = {
    'include_directories': agent_include, 'c_args': agent_c_args, 'objects': preload_objects,
    'link_args': [agent_link_args, '-Wl,--entry=end_trial'],
    'link_with': agent_common, 'link_whole': agent_strings,
    'gnu_symbol_visibility': 'hidden', 'override_options': agent_options}
preloaded_hooks = preloaded + {'link_whole': [agent_strings, hook_parts]}

sampler_library = shared_module('attune-sampler', 'sampler/handler.c', 'sampler/helpers.c',
                                'sampler/lifetime.c', 'sampler/runtimes.c', 'sampler/thread.c',
                                'sampler' / architecture / 'stubs.S', kwargs: preloaded)

locks_library = shared_module('attune-locks', 'locks/calls.c', 'locks/locks.c', 'locks/objects.c',
                              'locks/python.c', 'locks/report.c', 'locks/signals.c', 'locks/user.c',
                              'locks/java.c', 'locks/jvm_home.c', jvm_sources, 'hook/jumps.c',
                              kwargs: preloaded_hooks)

allocator_sources = files('allocator/gate.c', 'allocator/malloc.c', 'allocator/operators.c',
                          'hook/jumps.c')

heap_library = shared_module(
    'attune-heap', allocator_sources, 'allocator/mappings.c', 'heap/blocks.c', 'heap/mappings.c',
    'heap/python.c', 'heap/report.c', 'heap/shadow.c', kwargs: preloaded_hooks)

blocks_library = shared_module('attune-blocks', allocator_sources, 'allocator/mappings.c',
                               'blocks/blocks.c', kwargs: preloaded_hooks)

io_library = shared_module('attune-io', 'io/calls.c', 'io/descriptors.c', 'io/report.c',
                           'io/streams.c', 'hook/jumps.c', kwargs: preloaded_hooks)

openmp_library = shared_module(
    'attune-openmp', 'openmp/binding.c', 'openmp/events.c', 'openmp/gomp_regions.c',
    'openmp/gomp_tasks.c', 'openmp/gomp_waits.c', 'openmp/ompt.c',
    'openmp' / architecture / 'stubs.S', kwargs: preloaded_hooks)

gpu_sources = files('gpu/report.c')

opencl_library = shared_module(
    'attune-opencl', gpu_sources, 'opencl/commands.c', 'opencl/layer.c', 'opencl/pending.c',
    'opencl/queues.c', 'opencl/ranges.c', kwargs: preloaded_hooks)

cuda_args = []
foreach folder : ['include', 'extras/CUPTI/include']
    cuda_args += ['-isystem', get_option('nvidia_toolkit') / folder]
endforeach
if cc.check_header('cupti_activity.h', args: cuda_args, required: get_option('cuda'))
    cuda_library = shared_module(
        'attune-cuda', gpu_sources, 'cuda/calls.c', 'cuda/records.c', 'cuda/toolkit.c',
        'cuda/tracer.c', kwargs: preloaded_hooks + {'c_args': [agent_c_args, cuda_args]})
    has_pm_sampling = cc.has_header('cupti_pmsampling.h', args: cuda_args)
else
    cuda_library = configure_file(output: 'no-cuda', command: ['true'], capture: true)
    has_pm_sampling = false
endif

# A program, which reads the libraries of GPUs' vendors for the collector.
meter_sources = files('meter/main.c', 'meter/nvml.c', 'meter/stream.c')
meter_args = []
if has_pm_sampling
    meter_sources += files('meter/cupti.c', 'cuda/toolkit.c')
    meter_args += ['-DHAS_PM_SAMPLING', cuda_args]
endif
if cc.has_header('level_zero/zet_api.h', required: get_option('level_zero'))
    meter_sources += files('meter/level_zero.c')
    meter_args += '-DHAS_LEVEL_ZERO'
endif
meter_program = executable(
    'attune-gpu-meter', meter_sources, include_directories: [agent_include, 'meter/shim'],
    c_args: meter_args, link_args: '-Wl,--strip-debug', override_options: agent_options,
    dependencies: [dependency('threads'), cc.find_library('dl'), cc.find_library('m')])

mpi_library = shared_module(
    'attune-mpi', 'mpi/abi.c', 'mpi/call.c', 'mpi/collectives.c', 'mpi/groups.c', 'mpi/handles.c',
    'mpi/hooks.c', 'mpi/image.c', 'mpi/messages.c', 'mpi/redirect.c', 'mpi/report.c',
    'mpi/requests.c', 'hook/jumps.c', kwargs: preloaded_hooks)

frames_library = shared_module(
    'attune-frames', 'frames/gl_hooks.c', 'frames/gl_timer.c', 'frames/lookup.c', 'frames/report.c',
    'frames/vulkan_hooks.c', 'frames/vulkan_layer.c', 'frames/vulkan_stamps.c',
    'frames' / architecture / 'dlsym.S', kwargs: preloaded_hooks)

# It is also installed, for programs that are started before a collection attaches to them.
itt_library = shared_module(
    'attune-itt', 'itt/clocks.c', 'itt/control.c', 'itt/frames.c', 'itt/jit.c', 'itt/names.c',
    'itt/process.c', 'itt/stub.c', 'itt/symbol.c', 'itt/sync.c', 'itt/table.c', 'itt/tasks.c',
    'itt/values.c',
    include_directories: agent_include, c_args: [agent_c_args, '-Wno-unused-parameter', '-Wno-psabi'],
    link_args: [agent_link_args, '-Wl,-Bsymbolic'], link_with: agent_common,
    link_whole: agent_strings,
    gnu_symbol_visibility: 'hidden', override_options: agent_options,
    install: true, install_dir: 'lib/attune')

doorbell_library = shared_module(
    'attune-doorbell', 'doorbell.c', include_directories: agent_include,
    c_args: [agent_c_args, '-ffreestanding'],
    link_args: [agent_link_args, '-nostdlib'],
    gnu_symbol_visibility: 'hidden', override_options: agent_options)

if architecture == 'x86_64'
    empty_library = custom_target(
        input: 'empty.c', output: 'libattune-empty32.so',
        command: [cc.cmd_array(), '-m32', '-shared', '-nostdlib', '-s', '-Wl,-z,noseparate-code',
                  '@INPUT@', '-o', '@OUTPUT@'])
else
    empty_library = configure_file(output: 'no-empty32', command: ['true'], capture: true)
endif

embedded_agents = []
foreach name, library : {'sampler': sampler_library, 'locks': locks_library, 'mpi': mpi_library,
                         'openmp': openmp_library, 'itt': itt_library, 'empty32': empty_library,
                         'heap': heap_library, 'io': io_library, 'blocks': blocks_library,
                         'opencl': opencl_library, 'cuda': cuda_library, 'meter': meter_program,
                         'frames': frames_library,
                         'doorbell': doorbell_library}
    embedded_agents += custom_target(
        input: library, output: 'embedded_' + name + '.c',
        command: [embed, 'embedded_' + name, '@INPUT@'], capture: true)
endforeach
