subdir('runtime')
subdir('model')
subdir('capture')
subdir('compare')
subdir('heap')
subdir('render/html')

tool_sources = capture_sources + compare_sources + heap_sources + html_sources + files(
  'commands/check.c',
  'commands/compare.c',
  'commands/diff.c',
  'commands/doctor.c',
  'commands/extract.c',
  'commands/filter.c',
  'commands/flags.c',
  'commands/layout.c',
  'commands/record.c',
  'commands/report.c',
  'commands/result.c',
  'commands/run.c',
  'commands/subject.c',
  'render/charts_json.c',
  'render/check_github.c',
  'render/check_json.c',
  'render/check_junit.c',
  'render/check_sarif.c',
  'render/check_text.c',
  'render/comparison_json.c',
  'render/comparison_text.c',
  'render/diff_json.c',
  'render/diff_text.c',
  'render/json.c',
  'render/json_values.c',
  'render/layout_json.c',
  'render/layout_text.c',
  'render/memory_json.c',
  'render/memory_text.c',
  'render/messages.c',
  'render/numbers.c',
  'render/output.c',
  'render/page.c',
  'render/printable.c',
  'render/rows.c',
  'render/text.c',
)

tool_sources += model_sources

# A library, so that unit tests can link to all of the tool but main.
libtool = declare_dependency(
  link_with: static_library('tool', tool_sources, dependencies: [libanalyze, libpfm]),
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
