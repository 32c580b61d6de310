snapshot_core_sources = files(
  'bindings.c',
  'client.c',
  'crew_processes.c',
  'crew_threads.c',
  'engine.c',
  'launch.c',
  'proc_array.c',
  'rwlock.c',
  'table.c',
  'workload.c',
  'xid_generator.c',
)
snapshot_main_sources = files('main.c', 'options.c')

snapshot_core = declare_dependency(
  link_with: static_library('snapshot-core', snapshot_core_sources, dependencies: [public_headers, threads]),
  include_directories: '.',
  dependencies: threads,
)

snapshot_engine = executable('snapshot-engine', snapshot_main_sources, dependencies: snapshot_core)

subdir('tests')
