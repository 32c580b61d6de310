foreach name : ['interleavings', 'histories', 'concurrency', 'mechanisms', 'command_line']
  test(
    'snapshot_' + name,
    executable(
      'test_' + name,
      ['test_' + name + '.c', 'variants.c'],
      dependencies: [snapshot_core, glib],
      build_by_default: false,
    ),
    env: {'SNAPSHOT_ENGINE': snapshot_engine.full_path()},
    depends: snapshot_engine,
    protocol: 'tap',
    suite: 'unit',
    is_parallel: false,
    timeout: 300,
  )
endforeach
