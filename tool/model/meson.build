model_sources = files(
  '../commands/cc.c',
  '../commands/machine.c',
  '../commands/whatif.c',
  '../render/coherence_json.c',
  '../render/coherence_text.c',
  '../render/whatif_json.c',
  '../render/whatif_text.c',
  'compiler.c',
  'deadlock.c',
  'programs.c',
  'ring.c',
  'source.c',
  'unseen.c',
)
model_arguments = [
  '-DHM_RUNTIME_FOLDER="@0@"'.format(model_folder),
  '-DHM_INSTALLED_RUNTIME_FOLDER="@0@"'.format(get_option('prefix') / model_folder),
]
