subdir('compare')

tool_sources = compare_sources + files(
  'capture/aim.c',
  'capture/attach.c',
  'capture/binaries.c',
  'capture/child.c',
  'capture/journal.c',
  'capture/pacing.c',
  'capture/perf.c',
  'capture/plan.c',
  'capture/pointers.c',
  'capture/procfs.c',
  'capture/recorder.c',
  'capture/records.c',
  'capture/refusal.c',
  'capture/runners.c',
  'capture/sampler.c',
  'capture/signals.c',
  'capture/sites.c',
  'capture/suspects.c',
  'capture/tables.c',
  'capture/tracker.c',
  'capture/watch.c',
  'capture/window.c',
  'commands/compare.c',
  'commands/diff.c',
  'commands/flags.c',
  'commands/record.c',
  'commands/report.c',
  'commands/result.c',
  'commands/run.c',
  'render/comparison_json.c',
  'render/comparison_text.c',
  'render/diff_json.c',
  'render/diff_text.c',
  'render/json.c',
  'render/json_values.c',
  'render/messages.c',
  'render/numbers.c',
  'render/output.c',
  'render/page.c',
  'render/printable.c',
  'render/rows.c',
  'render/text.c',
)

# A library, so that unit tests can link to all of the tool but main.
libtool = declare_dependency(
  link_with: static_library('tool', tool_sources, dependencies: libanalyze),
  include_directories: '.',
  dependencies: libanalyze,
)

hitmap = executable(
  'hitmap',
  'main.c',
  c_args: '-DHM_VERSION="@0@"'.format(meson.project_version()),
  dependencies: libtool,
  install: true,
)

subdir('tests')
