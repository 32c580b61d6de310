# The runtime switches stacks and thread pointers, which it knows how to do on x86-64 only.
has_model = host_machine.cpu_family() == 'x86_64'
model_runtime = []
if has_model
  model_runtime += shared_library(
    'hitmap-model',
    'atomics.c',
    'clocks.c',
    'cpus.c',
    'emit.c',
    'futexes.c',
    'heap.c',
    'hooks.c',
    'kernel.c',
    'machine.S',
    'mappings.c',
    'run_token.c',
    'scheduler.c',
    'signals.c',
    'start.c',
    'tasks.c',
    'traps.c',
    'waits.c',
    'watchdog.c',
    'wrappers.c',
    # It is loaded into programs that have no sanitizer, and its stack switches would break a shadow stack.
    c_args: ['-fno-sanitize=all', '-fcf-protection=none', '-mcx16', '-U_FORTIFY_SOURCE'],
    kwargs: injected_library,
  )
  model_runtime += import('fs').copyfile('hitmap-model.specs', install: true, install_dir: library_folder)
endif
