layout_sources = files(
  'address.c',
  'describe.c',
  'json.c',
  'layout.c',
  'marker.c',
  'object.c',
  'path.c',
  'read.c',
  'record.c',
  'settle.c',
  'spelling.c',
)
layout_unit_tests = ['layout_input', 'layout_objects', 'layout_regions']
