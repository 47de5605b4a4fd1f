protoc = generator(find_program('protoc-c'),
                   output: ['@BASENAME@.pb-c.c', '@BASENAME@.pb-c.h'],
                   arguments: ['--proto_path=@CURRENT_SOURCE_DIR@', '--c_out=@BUILD_DIR@', '@INPUT@'])
export_uses = [dependency('libprotobuf-c'), dependency('sqlite3'), dependency('zlib')]
export_sources = [
    files('export.c', 'folded.c', 'perfetto.c', 'perfetto_timed.c', 'pprof.c',
          'speedscope.c', 'sqlite.c'),
    protoc.process('perfetto.proto', 'pprof.proto'),
]
