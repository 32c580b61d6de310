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

subdir('tests')
