# Each program is built as NAME.O0 and NAME.O2, and a twin as NAME.fixed.O0 and NAME.fixed.O2.
false_sharing = {
  'atomic_neighbours': {},
  'byte_neighbours': {},
  'heap_neighbours': {},
  'heap_short_lived': {},
  'heap_unaligned_array': {},
  'libc_copies': {},
  'line_ends': {},
  'linked_globals': {'sources': ['linked_globals.c', 'linked_globals_other.c']},
  'lock_beside_data': {},
  'neighbouring_locks': {},
  'on_heap': {},
  'on_stack': {},
  'plain_neighbours': {},
  'pointer_chase': {},
  'read_mostly': {},
  'shared_other_addresses': {},
  'shared_same_address': {},
  'store_then_fence': {},
}
without_twin = {
  'forked_private': {},
  'heap_reused': {},
  'mutex_with_data': {},
  'one_counter': {},
  'one_cpu': {},
  'private_atomics': {},
  'read_only': {},
  'scanned_slots': {},
  'separate_phases': {},
}

if add_languages('cpp', required: false, native: false)
  false_sharing += {'cpp_members': {'sources': ['cpp_members.cpp']}}
endif
openmp = dependency('openmp', language: 'c', required: false)
if openmp.found()
  false_sharing += {'openmp_sums': {'dependencies': [openmp]}}
endif

harness = static_library('harness', 'harness.c', build_by_default: false)

sharing_programs = []
foreach name, program : false_sharing + without_twin
  foreach variant : name in false_sharing ? ['', '.fixed'] : ['']
    defines = variant == '' ? [] : ['-DFIXED']
    foreach level : ['0', '2']
      sharing_programs += executable(
        name + variant + '.O' + level,
        program.get('sources', name + '.c'),
        c_args: defines,
        cpp_args: defines,
        link_with: harness,
        dependencies: [threads] + program.get('dependencies', []),
        override_options: ['optimization=' + level],
        build_by_default: false,
      )
    endforeach
  endforeach
endforeach

# The distribution's compilers go before any other on the path.
rustc = find_program('/usr/bin/rustc', 'rustc', required: false)
go = find_program('/usr/bin/go', 'go', required: false)
foreach level : ['0', '2']
  foreach name : rustc.found() ? ['rust_counters', 'rust_counters.fixed', 'rust_mutex'] : []
    sharing_programs += custom_target(
      output: name + '.O' + level,
      input: [name.split('.')[0] + '.rs', 'harness.rs'],
      command: [rustc, '--edition=2021', '-g', '-Copt-level=' + level, '@INPUT0@', '-o', '@OUTPUT@']
      + ['-Cmetadata=' + name + level] # else parallel builds overwrite each other's objects
      + (name.endswith('.fixed') ? ['--cfg', 'fixed'] : []),
    )
  endforeach
  foreach name : go.found() ? ['go_counters', 'go_counters.fixed', 'go_one_counter'] : []
    sharing_programs += custom_target(
      output: name + '.O' + level,
      input: [name.split('.')[0] + '.go', 'harness.go'],
      command: [go, 'build', '-o', '@OUTPUT@']
      + (level == '0' ? ['-gcflags=-N -l'] : [])
      + (name.endswith('.fixed') ? ['-ldflags=-X main.variant=fixed'] : [])
      + ['@INPUT@'],
      env: {'GOCACHE': meson.current_build_dir() / 'go-cache', 'GO111MODULE': 'off', 'CGO_ENABLED': '0'},
    )
  endforeach
endforeach
alias_target('sharing', sharing_programs)
