snapshot_core_sources = files(
  'bindings.c',
  'buffer_pool.c',
  'client.c',
  'crew_processes.c',
  'crew_threads.c',
  'engine.c',
  'keys.c',
  'launch.c',
  'old_snapshot.c',
  'proc_array.c',
  'rwlock.c',
  'snapshot.c',
  'table.c',
  'workload.c',
  'xid_generator.c',
)
snapshot_main_sources = files('flags.c', 'main.c', 'options.c')

snapshot_core = declare_dependency(
  link_with: static_library('snapshot-core', snapshot_core_sources, dependencies: [libm, public_headers, threads]),
  include_directories: '.',
  dependencies: [libm, threads],
)

snapshot_engine = executable('snapshot-engine', snapshot_main_sources, dependencies: snapshot_core)

# The plain engine is a dependency because it is rebuilt whenever a header changes.
snapshot_engine_model = []
if has_model
  snapshot_engine_model = custom_target(
    input: snapshot_core_sources + snapshot_main_sources,
    output: 'snapshot-engine-model',
    command: [
      hitmap, 'cc', cc.cmd_array(), '-std=gnu11', '-O2', '-g', '-D_GNU_SOURCE', '-pthread',
      '-I', meson.project_source_root() / 'libanalyze/include', '@INPUT@', '-o', '@OUTPUT@', '-lm',
    ],
    depends: [model_runtime, snapshot_engine],
    build_by_default: true,
  )
endif

subdir('tests')
